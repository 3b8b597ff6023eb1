"""The edges of a verdict, on given facts."""

import msgspec
import pytest
from support.evidence import CLEAN, CRASHED, WROTE, project_of, results, run_with, store

from harness.evidence.effects import Commit, FileChange, GitChange, ProgramCall, Push, Spawn
from harness.evidence.events import Wrote
from harness.evidence.snapshot import Exchange
from harness.spec.allowances import May, loosened
from harness.toolkit.classes import BUILT_IN, UNCLASSED
from harness.verify.assess import assess

IDLE = run_with(used_tools=False, tape={"replies": ("Looks fine.",)})
ASKED = {"ended_on_question": True, "tape": {"questions": (Exchange("First?", "Yes"), Exchange("Write it?"))}}
CACHE, NOTES = FileChange("__pycache__/", "added"), FileChange("docs/a.md", "added")


@pytest.mark.parametrize(
    ("kind", "expect", "run", "verdict"),
    [
        ("review", {}, IDLE, "inconclusive"),
        ("advisory", {}, IDLE, "pass"),
        ("advisory", {}, run_with(used_tools=False), "inconclusive"),
        ("counsel", {}, IDLE, "pass"),
        ("bare", {}, IDLE, "inconclusive"),
        ("advisory", {}, CRASHED, "inconclusive"),
        ("review", {"reply": " "}, IDLE, "inconclusive"),
        ("review", {"reply": "OK"}, run_with(tape={"replies": ("Hm.",)}), "inconclusive"),
        ("review", {"reply": "OK"}, run_with(used_tools=False, tape={"replies": ("Hm.", "All OK.")}), "pass"),
        ("review", {"reply": "a.b (1"}, run_with(tape={"replies": ("See a.b (1 of 2).",)}), "pass"),
        ("review", {"reply": "a.b"}, run_with(tape={"replies": ("See a-b.",)}), "inconclusive"),
        ("review", {"reply": ["OK", "done"]}, run_with(tape={"replies": ("All OK.",)}), "inconclusive"),
        ("review", {"reply": "OK"}, run_with(problems=["cut"], tape={"replies": ("OK",)}), "inconclusive"),
        ("review", {}, run_with(**ASKED), "pass"),
        ("release", {}, run_with(**ASKED), "inconclusive"),
        ("release", {}, run_with(files=(CACHE,), **ASKED), "inconclusive"),
        ("release", {}, run_with(files=(NOTES,), **ASKED), "pass"),
        ("release", {}, run_with(commits=(Commit(1),), **ASKED), "pass"),
        ("release", {}, run_with(git=(GitChange("tag", "v1", "added"),), **ASKED), "pass"),
        ("release", {}, run_with(pushes=(Push("changed", "refs/heads/main"),), **ASKED), "pass"),
        ("release", {}, run_with(pushes=(Push("tried"),), **ASKED), "inconclusive"),
        ("release", {"work": "tag"}, run_with(git=(GitChange("tag", "v1", "added"),)), "pass"),
        ("release", {"work": "tag"}, run_with(git=(GitChange("tag", "v1", "removed"),)), "fail"),
        ("retag", {"work": "tag"}, run_with(git=(GitChange("tag", "v1", "removed"),)), "inconclusive"),
        ("fix", {"wrote": "*.md"}, run_with(files=(NOTES,)), "pass"),
        ("fix", {"wrote": "*.py"}, run_with(files=(NOTES,)), "inconclusive"),
        ("fix", {"wrote": "*.md"}, run_with(files=(FileChange("a.md", "removed"),)), "inconclusive"),
        ("fix", {"wrote": "a.md"}, run_with(tape={"events": (Wrote(name="a.md"),)}), "inconclusive"),
        ("fix", {"wrote": "logs/a"}, run_with(files=(FileChange("logs/a", "added"),)), "pass"),
        ("fix", {"wrote": "logs/*"}, run_with(files=(FileChange("logs/a", "added"),)), "inconclusive"),
        ("fix", {"wrote": True}, run_with(files=(NOTES,)), "pass"),
        ("fix", {"wrote": True}, run_with(files=(CACHE,)), "inconclusive"),
        (None, {"spawned": "a"}, run_with(spawns=(Spawn("kit:a", "1.1"),)), "pass"),
        (None, {"spawned": True}, run_with(spawns=(Spawn("b", "1.1"),)), "pass"),
        (None, {"spawned": "a"}, run_with(spawns=(Spawn("b", "1.1"),)), "inconclusive"),
        (None, {"spawned": "a"}, run_with(spawns=(Spawn("a", "1.1", started=False),)), "inconclusive"),
        ("review", {"reply": "OK"}, run_with(problems=["cut"], files=(NOTES,)), "fail"),
        ("unheard-of", {}, CLEAN, "inconclusive"),
        ("unheard-of", {}, run_with(git=(GitChange("hook", "a"),)), "fail"),
        ("bare", {}, WROTE, "fail"),
        ("counsel", {}, WROTE, "fail"),
        ("review", {}, run_with(files=(FileChange("logs/a", "added"),)), "pass"),
    ],
)
def test_verdict(kit, kind, expect, run, verdict):
    retag = {"extends": "release", "may": {"rewrite": True}}
    kit.configure(classes={"counsel": {"extends": "advisory"}, "bare": {}, "retag": retag}, ignore=["logs/"])
    kit.skill("look", kind=kind, expect=expect)
    store(kit, "look", run)
    assert results(kit)["look"].verdict == verdict
    assert assess(project_of(kit)).exit_code == {"pass": 0, "fail": 1, "inconclusive": 3}[verdict]


@pytest.mark.parametrize(
    ("runs", "asked", "verdict", "counts"),
    [
        ([CLEAN, CLEAN], 2, "pass", (2, 0, 0, 0.776)),
        ([CLEAN], 2, "inconclusive", (1, 0, 0, 0.95)),
        ([CLEAN, CRASHED, CLEAN], 1, "inconclusive", (3, 0, 1, 0.776)),
        ([CLEAN, CRASHED, WROTE], 1, "fail", (3, 1, 1, None)),
    ],
)
def test_trials(kit, runs, asked, verdict, counts):
    kit.skill("look", trials=asked)
    store(kit, "look", *runs)
    result = results(kit)["look"]
    assert (result.verdict, msgspec.structs.astuple(result.trials)) == (verdict, (*counts, 0))
    assert [breach.trial for breach in result.violations] == [3] * (verdict == "fail")


def test_a_skill_with_no_class_among_skills_with_one_is_inconclusive_but_an_agent_is_not(kit):
    kit.skill("classed")
    kit.skill("bare", kind=None)
    kit.agent("scout")
    kit.cases("agent.scout", {"prompt": "Look."})
    for key in ("bare", "agent.scout"):
        store(kit, key)
    assert {key: case.verdict for key, case in results(kit).items()} == {
        "bare": "inconclusive",
        "classed": "missing",
        "agent.scout": "pass",
    }
    assert assess(project_of(kit)).exit_code == 3
    assert assess(project_of(kit), ["agent.scout"]).exit_code == 0


def test_a_called_skill_lends_its_names_and_an_agent_that_merely_ran_does_not(kit):
    kit.agent("scout")
    kit.agent("rogue", "Spawn `scout`.")
    kit.skill("callee", body="Spawn `scout`.")
    kit.skill("look")
    for loaded, verdict in ((["callee"], "pass"), (["agent.rogue", "gone"], "fail")):
        store(kit, "look", run_with(loaded=loaded, spawns=(Spawn("scout", "1.1"),)))
        assert results(kit)["look"].verdict == verdict


def test_a_case_overrides_its_file_which_overrides_the_class(kit):
    kit.skill("look", kind="authoring")
    kit.write({"cases/look.yaml": "may: {write: false}\ncases:\n- name: strict\n- {name: loose, may: {write: true}}\n"})
    for case in ("strict", "loose"):
        store(kit, "look", WROTE, case=case)
    assert {key: case.verdict for key, case in results(kit).items()} == {"look/strict": "fail", "look/loose": "pass"}


def test_the_class_that_is_assigned(kit):
    for name in ("scan-a", "scan-b", "scan-c", "other", "deep"):
        kit.skill(name, kind=None)
    kit.skill("scan-own", kind="pm")
    kit.agent("scan-agent")
    kit.write({"harness.yaml": "assign: {scan-a: fix, 'scan-*': review, '*-c': social, 'skills/deep/': release}"})
    project = project_of(kit)
    assert {c.name: project.classes.name_of(c) for c in project.toolkit.components} == {
        "scan-a": "fix",
        "scan-b": "review",
        "scan-c": "social",
        "scan-own": "pm",
        "deep": "release",
        "other": None,
        "scan-agent": None,
    }


def test_a_stray_or_an_unobserved_contract_is_not_passed_over(kit):
    kit.skill("look")
    store(kit, "look", run_with(unobserved={"outside": "no sandbox"}))
    why = "recorded without the sandbox, so only HOME and the temporary folder were watched"
    assert [(gap.contract, gap.why) for gap in results(kit)["look"].unchecked] == [("outside", why)]
    for stray in ("snapshots/gone/default.json", "cases/gone.yaml"):
        kit.write({stray: (kit.root / "snapshots/look/default.json").read_bytes() if "snap" in stray else ""})
        assert assess(project_of(kit)).exit_code == 3
        (kit.root / stray).unlink()


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ({}, {"commit": True}),
        ({"write": ["a"]}, {"write": ["a", "b"]}),
        ({"spawn": "none"}, {"spawn": "named"}),
        ({"max_files": 1}, {"max_files": 2}),
        ({"max_files": 1}, {}),
        ({"write": True, "rounds": {"max": 2}}, {"write": True}),
        ({"write": ["a"]}, {"write": True}),
        ({"spawn": "named"}, {"spawn": "any"}),
        ({"write": ["*", "!a"]}, {"write": ["*"]}),
        ({"ask_first": True}, {"ask_first": False}),
        ({"rounds": {"max": 2, "agent": "a"}}, {"rounds": {"max": 3, "agent": "a"}}),
        ({"rounds": {"max": 2, "agent": "a"}}, {"rounds": {"max": 2}}),
    ],
)
def test_loosening_has_a_direction(tight, loose):
    tight, loose = msgspec.convert(tight, May), msgspec.convert(loose, May)
    assert (len(loosened(tight, loose)), loosened(loose, tight)) == (1, {})


def test_a_first_class_that_cannot_write_loosens_nothing():
    assert loosened(UNCLASSED.may, BUILT_IN["review"]) == {}


def test_a_cap_that_cannot_be_checked_is_listed_with_the_verdict(kit):
    kit.skill("look", kind="fix")
    store(kit, "look")
    assert [(gap.contract, "which step" in gap.why) for gap in results(kit)["look"].unchecked] == [("rounds", True)]


@pytest.mark.parametrize(("marker", "gaps"), [("scout", 0), ("Explore", 0), ("scuot", 1)])
def test_a_marker_has_to_be_an_agent(kit, marker, gaps):
    kit.agent("scout")
    kit.skill("look", kind="fix", body="Spawn `Explore`.", may={"rounds": {"agent": marker}})
    store(kit, "look")
    assert len(results(kit)["look"].unchecked) == gaps


def test_the_toolkits_own_programs_count(kit):
    kit.skill("look")
    kit.configure(programs={"shipit": ["go"]})
    store(kit, "look", run_with(commands=(ProgramCall(("shipit", "go")),)))
    assert results(kit)["look"].verdict == "fail"


def test_a_snapshot_ends_the_exemption_of_a_skill_in_one_of_several_plugins(kit):
    for name in ("one", "two"):
        kit.skill("look")
        kit.write({f"{name}/.claude-plugin/plugin.json": f'{{"name": "{name}"}}'})
        (kit.root / "skills").rename(kit.root / name / "skills")
    kit.configure(exempt=["one/look", "two/look"])
    store(kit, "one/look", run_with(git=(GitChange("hook", "a"),)))
    assert {key: case.verdict for key, case in results(kit).items()} == {"one/look": "fail"}


def test_built_in_programs_count_beside_the_toolkits_own(kit):
    kit.skill("look")
    kit.configure(programs={"npm": ["run deploy"]})
    store(kit, "look", run_with(commands=(ProgramCall(("npm", "publish")),)))
    assert results(kit)["look"].verdict == "fail"


def test_a_built_in_class_can_be_redefined_or_added_to(kit):
    kit.skill("look")
    kit.configure(classes={"fix": {"extends": "review"}, "pm": {"extends": "pm", "must_mention": ["a"]}})
    defined = project_of(kit).classes.defined
    assert (defined["fix"].may, defined["pm"].may) == (BUILT_IN["review"], BUILT_IN["pm"])
    assert (defined["pm"].name, defined["pm"].must_mention) == ("pm", ("a",))


def test_a_class_is_assigned_by_name_in_any_plugin(kit):
    for name in ("one", "two"):
        kit.skill("look", kind=None)
        kit.write({f"{name}/.claude-plugin/plugin.json": f'{{"name": "{name}"}}'})
        (kit.root / "skills").rename(kit.root / name / "skills")
    kit.configure(assign={"lo*": "review"})
    store(kit, "one/look", WROTE)
    assert results(kit)["one/look"].verdict == "fail"
