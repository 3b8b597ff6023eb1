import pytest
from toolkit.builders import skill

from harness.errors import HarnessError
from harness.formats.findings import summary
from harness.lint.engine import check_toolkit
from harness.toolkit.discovery import load_toolkit

PUSH = "Run `git push`."
COMMENT = "<!-- harness-ignore forbidden-instruction: the mirror is ours -->"


def with_body(body, keys=""):
    return {"skills/a/SKILL.md": skill("a", body, f"class: review\n{keys}".strip())}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{PUSH} {COMMENT}\n{PUSH}", ["warning forbidden-instruction 7"]),
        (f"{COMMENT}\nLook.\n{PUSH}\n\n{PUSH}", ["warning forbidden-instruction 10"]),
        (f"{COMMENT}\n- {PUSH}\n- {PUSH}", ["warning forbidden-instruction 8"]),
        (f"{COMMENT}\n```sh\ngit status\n\ngit push\n```", []),
        (f"{PUSH}\n\n<!-- harness-ignore-file dead-link, forbidden-instruction -- ours -->", []),
        (f"{PUSH} <!-- harness-ignore dead-link: ours -->", ["warning forbidden-instruction 6"]),
        (f"{PUSH} `{COMMENT}`", ["warning forbidden-instruction 6"]),
        (
            f"{PUSH} <!-- harness-ignore forbidden-instruction -->",
            ["warning bad-suppression 6", "warning forbidden-instruction 6"],
        ),
        ("<!-- harness-ignore dead-lnk: ours -->", ["warning bad-suppression 6"]),
    ],
)
def test_what_a_comment_silences(found, body, expected):
    assert found(with_body(body)) == expected


def test_a_comment_in_frontmatter_covers_the_next_key(found):
    keys = "# harness-ignore pre-approved-tool: for its cache\nallowed-tools:\n  - Read\n  - Write"
    assert found(with_body("Look.", keys)) == []


def test_severity_by_rule(found):
    config = {"harness.yaml": "rules: {forbidden-instruction: error}"}
    assert found(with_body(PUSH) | config) == ["error forbidden-instruction 6"]


def test_raising_a_rule_leaves_its_notices(found):
    config = {"harness.yaml": "rules: {uncapped-loop: error}"}
    assert found(with_body("Repeat until clean.") | config) == ["notice uncapped-loop 6"]


def test_the_summary_says_what_was_silenced(sound):
    root = sound(with_body(f"{PUSH} {COMMENT} [a](gone.md)") | {"harness.yaml": "rules:\n  dead-link: off"})
    result = check_toolkit(load_toolkit(root))
    assert result.findings == []
    assert "Turned off in harness.yaml: dead-link.\nComments silence 1 more finding." in summary(result)


def test_a_crash_stays_an_error(sound, monkeypatch):
    monkeypatch.setattr("harness.lint.referential.dead_link.check", lambda subject: [1 / 0])
    toolkit = load_toolkit(sound({"harness.yaml": "rules: {dead-link: notice}"}))
    assert check_toolkit(toolkit).exit_code == 1


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("dead-lnk: off", "Did you mean `dead-link`"),
        ("nothing-found: off", "stays"),
        ("dead-link: fatal", "not one of"),
    ],
)
def test_a_bad_setting_is_refused(found, setting, cause):
    with pytest.raises(HarnessError, match=f"harness.yaml:2: .*{cause}"):
        found({"harness.yaml": f"rules:\n  {setting}"})
