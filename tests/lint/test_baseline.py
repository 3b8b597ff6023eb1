import pytest
from toolkit.builders import skill

from harness.errors import HarnessError
from harness.lint.engine import accept_findings, check_toolkit
from harness.toolkit.discovery import load_toolkit

GHOST = "Spawn `ghost-judge`."
CONFIG = {"harness.yaml": "baseline: accepted.json"}


def kit(sound, body, **others):
    bodies = {"a": body} | others
    files = {f"skills/{name}/SKILL.md": skill(name, text, "class: review") for name, text in bodies.items()}
    return load_toolkit(sound(files | CONFIG))


@pytest.mark.parametrize(
    ("later", "new", "accepted", "fixed"),
    [
        (GHOST, 0, 1, 0),
        (f"First.\n\nSecond.\n\n{GHOST}", 0, 1, 0),
        ("Then spawn `ghost-judge` at once.", 0, 1, 0),
        (f"{GHOST}\n\n{GHOST}", 1, 1, 0),
        ("Spawn `risk-judge`.", 1, 0, 1),
        ("Nothing.", 0, 0, 1),
    ],
)
def test_an_entry_follows_its_finding_and_accepts_no_other(sound, later, new, accepted, fixed):
    assert accept_findings(kit(sound, GHOST))[1:] == (1, True)
    result = check_toolkit(kit(sound, later))
    assert (len(result.findings), result.baselined, result.fixed, result.exit_code) == (new, accepted, fixed, new)


def test_an_accepted_notice_is_quiet_until_it_becomes_a_warning(sound):
    loop = "Repeat until the tests pass."
    accept_findings(kit(sound, loop))
    assert (check_toolkit(kit(sound, loop)).findings, check_toolkit(kit(sound, loop)).baselined) == ([], 1)
    capped = load_toolkit(sound({"skills/a/SKILL.md": skill("a", loop, "class: fix"), **CONFIG}))
    assert [(found.rule, found.severity) for found in check_toolkit(capped).findings] == [("uncapped-loop", "warning")]


def test_the_baseline_can_be_ignored(sound):
    accept_findings(kit(sound, GHOST))
    assert check_toolkit(kit(sound, GHOST), baseline=False).exit_code == 1


def test_accepting_one_skill_leaves_the_others_as_they_were(sound):
    accept_findings(kit(sound, GHOST, b=GHOST))
    toolkit = kit(sound, "Fixed.", b=GHOST, c=GHOST)
    assert accept_findings(toolkit, names=["a"]).entries == 1
    assert [finding.path for finding in check_toolkit(toolkit).findings] == ["skills/c/SKILL.md"]


def test_a_check_of_nothing_cannot_be_accepted(tmp_path):
    with pytest.raises(HarnessError, match="No baseline was written"):
        accept_findings(load_toolkit(tmp_path))


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 2}', "newer"), ("<<<<<<< HEAD", "merge conflict"), ("[]", "is damaged")]
)
def test_another_file_is_neither_read_nor_overwritten(sound, text, cause):
    toolkit = kit(sound, GHOST)
    (toolkit.root / "accepted.json").write_text(text)
    for use in (check_toolkit, accept_findings):
        with pytest.raises(HarnessError, match=cause):
            use(toolkit)
    assert (toolkit.root / "accepted.json").read_text() == text


def test_a_missing_baseline_is_an_error(sound):
    with pytest.raises(HarnessError, match="`harness baseline` writes one"):
        check_toolkit(kit(sound, GHOST))
