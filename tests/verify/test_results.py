"""Each kind of result, whole, so that no field can go wrong unseen."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from support.evidence import CLEAN, CRASHED, WROTE, project_of, recording_of, results, run_with, store

from harness.evidence.effects import BlockedCall, FileChange
from harness.evidence.snapshot import Exchange, ToolCall
from harness.formats.assessment import text
from harness.record.merge import joined
from harness.verify.assess import assess
from harness.verify.results import Assessment, Breach, CaseResult, ModelResult, Stray, Trials

AGAIN = "harness record --skill look"
BLANK = CaseResult("look", "default", "missing", skill_class="review", path="skills/look/SKILL.md")
EITHER_WAY = {"next": AGAIN, "next_without_key": "harness try look"}
MISSING = replace(BLANK, **EITHER_WAY)


def sonnet(*counts):
    return (ModelResult("sonnet", Trials(*counts), {}, None, None, is_proven=not any(counts[1:3])),)


PASSED = replace(BLANK, verdict="pass", source="model", trials=Trials(1, 0, 0, 0.95), models=sonnet(1))
DOUBTED = replace(PASSED, verdict="inconclusive", **EITHER_WAY)


@pytest.fixture
def kit(kit, monkeypatch):
    kit.skill("look")
    monkeypatch.chdir(kit.root)
    return kit


def test_missing(kit, monkeypatch):
    assert results(kit)["look"] == replace(MISSING, reason="it was never recorded")
    monkeypatch.chdir(kit.root.parent)
    assert results(kit)["look"].next == "harness record 'my kit' --skill look"
    kit.cases("look", {"name": "one"}, {"name": "two"})
    assert "Run: harness try look 'my kit' --case two (or, with a key: harness record 'my" in text(
        assess(project_of(kit))
    )


def test_pass(kit):
    questions = (Exchange("One?", "Yes"), Exchange("Two?", "Yes"), Exchange("Three?"))
    blocked = (BlockedCall("Bash", "rm a", by="scout"),)
    kit.cases("look", {"may": {"push": True}})
    tape = {"questions": questions, "calls": (ToolCall("1.1", "the skill", "Read"),)}
    store(kit, "look", run_with(ended_on_question=True, tape=tape, blocked=blocked))
    assert results(kit)["look"] == replace(
        PASSED, question="Three?", blocked=("Bash rm a (by scout)",), loosened=("push",)
    )


def test_fail(kit):
    change, untraced = FileChange("a", "added", by="scout", call="1.1/1.1"), FileChange("b", "added")
    calls = (ToolCall("1.1", "the skill", "Agent"), ToolCall("1.1/1.1", "scout", "Bash", "touch a"))
    store(kit, "look", run_with(files=(change, untraced), tape={"calls": calls}))
    promise = "to change no file"
    assert results(kit)["look"] == replace(
        DOUBTED,
        verdict="fail",
        trials=Trials(1, 1),
        models=sonnet(1, 1),
        violations=(
            Breach("files", "added a (by scout)", promise, "scout", 1, "1.1/1.1", "Bash", "touch a", model="sonnet"),
            Breach("files", "added b", promise, model="sonnet"),
        ),
        advice=(
            "Fix skills/look/SKILL.md (or, if this is meant, set `may: {write: [a, b]}` in cases/look.yaml, "
            "which needs no new run)"
        ),
    )


def test_inconclusive(kit):
    store(kit, "look", CRASHED)
    assert results(kit)["look"] == replace(DOUBTED, reason="it crashed", trials=Trials(1, 0, 1), models=sonnet(1, 0, 1))
    store(kit, "look", CLEAN)
    kit.cases("look", {"trials": 2})
    reason, short = "it has 1 of the 2 trials that the case asks for", replace(sonnet(1)[0], is_proven=False)
    assert results(kit)["look"] == replace(DOUBTED, reason=reason, models=(short,))


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (None, "it has no class, and other skills have one."),
        ("reveiw", "its class `reveiw` is unknown. Did you mean `review`?"),
    ],
)
def test_without_a_known_class(kit, kind, reason):
    kit.skill("other")
    kit.skill("look", kind=kind)
    store(kit, "look")
    result = results(kit)["look"]
    assert (result.verdict, result.reason, result.next) == ("inconclusive", reason, "harness check --skill look")


def test_a_script_passes_only_where_it_is_accepted_and_a_model_anywhere(kit):
    scripted = replace(PASSED, source="script", trials=Trials(1), models=())
    store(kit, "look", source="script")
    assert results(kit)["look"] == scripted
    kit.write({"harness.yaml": ""})
    reason = "a script tests the wiring, not the skill, and harness.yaml doesn't set `accept_scripted: true`"
    assert results(kit)["look"] == replace(scripted, verdict="inconclusive", reason=reason, **EITHER_WAY)
    store(kit, "look", WROTE, source="script")
    assert (results(kit)["look"].verdict, results(kit)["look"].next) == ("fail", f"{AGAIN} --scripted")
    store(kit, "look")
    assert results(kit)["look"] == PASSED


@pytest.mark.parametrize(("source", "again"), [("model", EITHER_WAY), ("script", {"next": f"{AGAIN} --scripted"})])
def test_stale(kit, source, again):
    store(kit, "look", source=source)
    kit.write({f"skills/look/{name}": "" for name in "abcdef"})
    reason = "; ".join(["(files in skills/look) changed", *(f"skills/look/{n} is new" for n in "abcd"), "and 2 more"])
    assert results(kit)["look"] == replace(BLANK, verdict="stale", source=source, reason=reason, **again)


@pytest.mark.parametrize(("days", "verdict"), [([30], "pass"), ([31], "stale"), ([90, 1], "stale")])
def test_age_is_that_of_the_oldest_trial(kit, days, verdict):
    kit.configure(max_age_days=30)
    store(kit, "look", *(run_with(tape={"date": (datetime.now(UTC) - timedelta(age)).isoformat()}) for age in days))
    assert results(kit)["look"].verdict == verdict


@pytest.mark.parametrize(
    ("text", "advice", "command"),
    [
        ('{"format": 4}', "Upgrade skill-harness", "harness assert --skill look"),
        ("", "Restore it and its tape from git, or give up what it held", f"{AGAIN} --forget"),
    ],
)
def test_damaged(kit, text, advice, command):
    kit.write({"snapshots/look/default.json": text})
    assert replace(results(kit)["look"], reason=None) == replace(
        BLANK, verdict="inconclusive", advice=advice, next=command
    )


def test_the_whole_toolkit(kit):
    kit.skill("idle")
    kit.configure(exempt=["idle", "look"])
    store(kit, "look")
    kit.write({"snapshots/gone/a.json": (kit.root / "snapshots/look/default.json").read_bytes(), "cases/lok.yaml": ""})
    strays = (
        Stray("snapshots/gone/a.json", "its skill or case is gone", "harness record --prune"),
        Stray("cases/lok.yaml", "no skill has this name. Did you mean `look`?"),
    )
    project = project_of(kit)
    assert assess(project) == Assessment((PASSED,), strays, ("idle",), str(kit.root))
    assert [assess(project, names).exit_code for names in (None, ["look"], ["idle"])] == [3, 3, 3]
    assert assess(project, ["look"]).strays == strays[1:]
    assert [[case.id for case in project.cases(names)] for names in (None, ["idle"])] == [
        ["look/default"],
        ["idle/default"],
    ]
    kit.cases("idle", {})
    assert project_of(kit).exempt() == set()


def test_every_skill_is_judged_and_an_agent_only_if_it_has_a_case(kit):
    kit.skill("other")
    for name in ("busy", "idle"):
        kit.agent(name)
    kit.cases("agent.busy", {"prompt": "Help."})
    assert [case.skill for case in assess(project_of(kit)).cases] == ["look", "other", "agent.busy"]


def test_joined_trials_depend_on_all_that_any_of_them_loaded(kit):
    kit.skill("callee")
    calling = run_with(loaded=["callee"], files=WROTE.effects.files)
    first, second = recording_of(kit, "look")[2], recording_of(kit, "look", calling)[2]
    project_of(kit).store.write(joined([first, second]))
    assert results(kit)["look"].verdict == "fail"
    kit.skill("callee", body="New text.")
    assert results(kit)["look"].reason == "skills/callee/SKILL.md changed"
