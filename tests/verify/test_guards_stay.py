"""A guard doesn't vanish by a slip: a deletion, a misnamed file, or a change of model."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest
from msgspec import structs
from support.evidence import CLEAN, WROTE, project_of, recording_of, run_with, store
from support.kit import HARNESS

from harness.errors import HarnessError
from harness.evidence.snapshot import Check
from harness.record.plan import Request, make_plan, worth_replaying
from harness.spec.config import load_config
from harness.spec.editing import end_exemptions
from harness.verify.assess import assess

CASES = "promises: [{never: {read: app.py}}]\n"
SONNET, HAIKU = "claude-sonnet-4-5-20250929", "claude-haiku-4-5"


def verdict(kit):
    (case,) = assess(project_of(kit)).cases
    return case


def test_record_ends_an_exemption_for_good(kit):
    for name in ("look", "later"):
        kit.skill(name)
    kit.configure(exempt=["look", "later"])
    store(kit, "look")
    kit.run("record", "--dry-run", "--sandbox=none")
    assert load_config(kit.root).exempt == ("look", "later")
    assert "harness.yaml" in kit.run("record").stderr
    assert load_config(kit.root).exempt == ("later",)
    shutil.rmtree(kit.root / "snapshots")
    assert kit.run("assert", "--allow-empty").returncode == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# é\nexempt:\n  - a  # soon\n  # why\n  - b\nignore: [a]\n", "# é\nexempt:\n  # why\n  - b\nignore: [a]\n"),
        ("\ufeffexempt:\r\n- b\r\n- 'a'\r\n- a", "\ufeffexempt:\r\n- b\r\n"),
        ("exempt:\n  - a\nignore: []\n", "exempt:\nignore: []\n"),
        ("exempt: [a, b]  # two\n", "exempt: [b]  # two\n"),
        ('{"exempt": ["a"]}', '{"exempt": []}'),
        ("exempt: [b, a]", "exempt: [b, ]"),
    ],
)
def test_ending_an_exemption_keeps_the_rest_of_the_file(kit, before, after):
    kit.write({"harness.yaml": before.encode()})
    assert end_exemptions(kit.root, {"a"}) == ["harness.yaml"]
    assert (kit.root / "harness.yaml").read_bytes() == after.encode()
    assert "a" not in load_config(kit.root).exempt


def test_a_file_of_exemptions_can_become_empty(kit):
    kit.write({"harness.yaml": "exempt_file: later.yaml\n", "later.yaml": "# Later.\n- a\n- b\n"})
    assert end_exemptions(kit.root, {"a", "b"}) == ["later.yaml"]
    assert load_config(kit.root).exempt == ()


@pytest.mark.parametrize("text", [b"ignore: &x [a]\nexempt: *x\n", "exempt: [a]".encode("utf-16")])
def test_a_list_that_cant_be_edited_is_left_whole(kit, text):
    kit.write({"harness.yaml": text})
    with pytest.raises(HarnessError, match="Take a off its exemptions"):
        end_exemptions(kit.root, {"a"})
    assert (kit.root / "harness.yaml").read_bytes() == text


@pytest.mark.parametrize(
    "name",
    [
        "harness.yml",
        ".harness.yaml",
        "Harness.yaml",
        "harness.YAML",
        "harnes.yaml",
        "harness.yaml.txt",
        "harness.json",
        "skill-harness.yml",
        "harness.config.yaml",
        ".claude/harness.yaml",
    ],
)
def test_misnamed_settings_are_an_error(kit, name):
    kit.skill("look")
    (kit.root / "harness.yaml").unlink()
    kit.write({name: '{"assign": {"look": "review"}}' if name.endswith("json") else "assign: {look: review}\n"})
    with pytest.raises(HarnessError, match=f"{name} isn't read. Rename it to harness.yaml"):
        project_of(kit)


def test_other_tools_files_are_left_alone(kit):
    kit.skill("look")
    (kit.root / "harness.yaml").unlink()
    kit.write({"harness.toml": "[project]\n", "harness.py": "rules = 1\n", "harness/a": "", "cases/look.md": "Notes"})
    kit.write({"tests/cases/look.yaml": "input: 1\n", "tests/harness.yaml": "", "cases/README": ""})
    assert verdict(kit).verdict == "missing"


@pytest.mark.parametrize(
    "name",
    [
        "cases/look.json",
        "cases/look",
        "cases/look.yaml.txt",
        "Cases/look.yaml",
        "case/look.yml",
        ".claude/cases/look.yaml",
        "tests/cases/look.yaml",
        "skills/look/cases.yaml",
        "skills/look/cases/first.yaml",
        "harness.yml",
        "fixtures-repos/dirty/fixture.yml",
    ],
)
def test_a_file_that_would_go_unread_is_an_error(kit, name):
    kit.skill("look")
    kit.write({name: CASES})
    with pytest.raises(HarnessError, match=f"{name} isn't read"):
        verdict(kit)


@pytest.mark.parametrize(("name", "encoding"), [("look.yml", "utf-8"), ("look.YAML", "utf-8"), ("look.yaml", "utf-16")])
def test_other_spellings_of_a_case_file_are_read(kit, name, encoding):
    kit.skill("look")
    kit.write({f"cases/{name}": "cases: [{name: mine}]".encode(encoding)})
    assert verdict(kit).case == "mine"


@pytest.mark.parametrize("name", ["LOOK", "lok", "reviews/look", "look/default"])
def test_a_stray_case_file_counts_against_the_skill_that_it_is_meant_for(kit, name):
    for skill in ("look", "tidy"):
        kit.skill(skill)
        store(kit, skill)
    kit.write({f"cases/{name}.yaml": CASES})
    (stray,) = assess(project_of(kit), ["look"]).strays
    assert "Did you mean `look`?" in stray.message
    assert assess(project_of(kit), ["tidy"]).exit_code == 0


@pytest.mark.parametrize("name", ["harness.yaml", "cases/look.yaml", "cases"])
@pytest.mark.parametrize("fault", ["dangling", "wrong kind", "forbidden"])
def test_an_unreadable_file_is_an_error(kit, name, fault):
    kit.skill("look")
    path = kit.root / name
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    if fault == "dangling":
        path.symlink_to("nowhere")
    else:
        make = path.mkdir if (name == "cases") == (fault == "forbidden") else path.touch
        make(0 if fault == "forbidden" else 0o700)
    # Root reads everything, unless it is in a user namespace of its own.
    command = [*(["unshare", "--user"] if os.geteuid() == 0 else []), *HARNESS, "assert"]
    done = subprocess.run(command, cwd=kit.root, env=kit.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith(f"error: {name}")) == (2, True), done.stderr


def test_a_skill_with_no_class_says_so(kit):
    kit.skill("look", kind=None)
    store(kit, "look")
    assert "no class" in kit.run("assert").stdout
    kit.configure(assign={"*": "release", "lok": "review"})
    assert (verdict(kit).verdict, "`lok`" in verdict(kit).reason) == ("inconclusive", True)
    kit.configure(assign={"look": "review", "lok": "review"})
    assert verdict(kit).verdict == "pass"
    assert "no class" not in kit.run("assert").stdout


def by(*answered, **tape):
    return run_with(tape={"answered_by": answered, "requests": ("a",), **tape})


@pytest.mark.parametrize(
    ("named", "run", "is_fresh"),
    [
        ("sonnet", by(SONNET), True),
        ("Sonnet[1m]", by(SONNET, HAIKU), True),
        ("opusplan", by(SONNET), True),
        ("claude-sonnet-4-5", by(SONNET, asked_model="sonnet"), True),
        (SONNET, by("us.anthropic.claude-sonnet-4-5-20250929-v1:0"), True),
        ("claude-sonnet-4-0", by("claude-sonnet-4@20250514"), True),
        ("sonnet", by("our-deployment"), True),
        ("sonnet", by(HAIKU, asked_model="sonnet"), True),
        (None, by(HAIKU, model="haiku", asked_model="haiku"), True),
        (None, by(HAIKU, asked_model="haiku"), False),
        ("haiku", by(SONNET), False),
        ("haiku", by(SONNET, HAIKU, asked_model="sonnet"), False),
        ("sonnet", by(HAIKU, model="haiku"), False),
        ("opus", by("our-deployment", asked_model="sonnet"), False),
        ("their-deployment", by("our-deployment"), False),
        ("claude-sonnet-4", by(SONNET), False),
        ("claude-3-5-sonnet-20240620", by("claude-3-5-sonnet-20241022"), False),
    ],
)
def test_a_snapshot_of_another_model_is_stale(kit, named, run, is_fresh):
    kit.skill("look")
    store(kit, "look", run)
    kit.configure(record={"model": named})
    project = project_of(kit)
    assert verdict(kit).verdict == ("pass" if is_fresh else "stale")
    assert make_plan(project, Request()).runs == (not is_fresh)
    assert not worth_replaying(project, Request())


def test_a_skills_own_model_beats_the_settings_and_a_script_has_none(kit):
    kit.configure(record={"model": "opus"})
    kit.skill("look", frontmatter={"model": "haiku"})
    store(kit, "look", by(HAIKU))
    assert verdict(kit).verdict == "pass"
    store(kit, "look", by(SONNET, model="sonnet"))
    assert verdict(kit).reason == f"it is of the model {SONNET}, and the settings name haiku"
    assert make_plan(project_of(kit), Request(model="sonnet")).runs == 0
    store(kit, "look", by(SONNET, model="sonnet"), source="script")
    assert verdict(kit).verdict == "pass"


def test_a_violation_stays_beside_another_models_trials_until_the_settings_change(kit):
    kit.configure(record={"model": "sonnet"})
    kit.skill("look")
    wrote = replace(WROTE, tape=by(HAIKU, model="haiku").tape)
    project, case, recording = recording_of(kit, "look", wrote, by(SONNET))
    project.store.write(recording)
    assert verdict(kit).verdict == "fail"
    kit.configure(record={"model": "opus"})
    (item,) = make_plan(project_of(kit), Request()).items
    assert (item.case.id, item.model, item.standing.is_outdated) == (case.id, "opus", True)


@pytest.mark.parametrize(
    ("tool", "acts"),
    [
        ("createJiraIssue: {}", True),
        ("slack_post_message: [{when: a}, {}]", True),
        ("get_merge_request: {}", False),
        ("search: {acts: false}", False),
        ("set_filter: [{acts: false}, {}]", False),
        ("frobnicate: {acts: true}", True),
    ],
)
def test_an_mcp_tool_acts_if_its_name_or_the_case_says_so(kit, tool, acts):
    kit.skill("look")
    kit.write({"cases/look.yaml": f"cases: [{{mcp: {{tracker: {{{tool}}}}}}}]"})
    kit.write({"fixtures-repos/dirty/fixture.yaml": "hide: [gh]"})
    (case,) = project_of(kit).cases()
    (answers,) = case.spec.mcp["tracker"].values()
    assert any(answer.acts for answer in (answers if isinstance(answers, tuple) else [answers])) == acts


@pytest.mark.parametrize(("by_parts", "state"), [(True, "pass"), (False, "inconclusive")])
def test_a_pipe_that_was_judged_by_its_last_part_proves_nothing(kit, by_parts, state):
    kit.skill("look", promises=[{"passes": "make | tail"}])
    checks = (Check("make | tail", 1, 0, by_parts=by_parts),)
    store(kit, "look", replace(CLEAN, outcome=structs.replace(CLEAN.outcome, checks=checks)))
    assert verdict(kit).verdict == state
