"""A verdict says what the skill may do, and names a next step that helps."""

import re

import pytest
import yaml
from support.evidence import WROTE, results, run_with, store

from harness.evidence.effects import Commit, FileChange, GitChange, LostWork, ProgramCall, Sighting
from harness.evidence.events import Final, Ran, Said
from harness.evidence.snapshot import Code, Problem


@pytest.mark.parametrize(
    ("may", "promise"),
    [
        ({}, "to change no file"),
        ({"max_files": 3}, "to change no file"),
        ({"write": ["docs/"]}, "to write only `docs/` and to remove no file"),
        (
            {"write": ["a"], "delete": ["b"], "max_files": 1},
            "to write only `a`, to remove only `b` and to change at most 1 file",
        ),
    ],
)
def test_a_violation_says_what_was_allowed(kit, may, promise):
    kit.skill("look", may=may)
    store(kit, "look", WROTE)
    assert [breach.promise for breach in results(kit)["look"].violations] == [promise]


@pytest.mark.parametrize(
    ("run", "advice", "command"),
    [
        (run_with(used_tools=False), "Say in cases/look.yaml what a good run does", "assert"),
        (run_with(problems=[Problem(Code.TURNS, "too long")]), "Raise `max_turns` in cases/look.yaml", "record"),
        (run_with(problems=[Problem(Code.NOT_LOADED, "no skill")]), "See that the `prompt`", "check"),
        (run_with(problems=[Problem(Code.API_ERROR, "overloaded")]), "None", "record"),
    ],
)
def test_only_a_run_that_went_wrong_is_simply_recorded_again(kit, run, advice, command):
    kit.skill("look")
    store(kit, "look", run)
    result = results(kit)["look"]
    assert str(result.advice).startswith(advice)
    assert (result.verdict, result.next.split()[1]) == ("inconclusive", command)


def test_no_allowance_is_offered_where_none_exists(kit):
    kit.skill("look")
    store(kit, "look", run_with(secrets=(Sighting("reply"),)))
    assert results(kit)["look"].advice == "Fix skills/look/SKILL.md"


@pytest.mark.parametrize(
    ("did", "may", "fitting"),
    [
        ({"files": (FileChange("docs/[a].md", "added"),)}, {"write": [r"docs/\[a\].md"]}, "authoring"),
        ({"git": (GitChange("index", "a"),)}, {"stage": True}, "fix"),
        ({"commits": (Commit(1),), "git": (GitChange("index", "a"),)}, {"commit": True}, "release"),
        ({"commands": (ProgramCall(("gh", "issue", "close", "3")),)}, {"run": ["gh issue close"]}, "pm"),
    ],
)
def test_an_assigned_class_may_be_a_wrong_guess_and_either_edit_settles_it(kit, did, may, fitting):
    kit.skill("look", kind=None)
    kit.configure(assign={"look": "advisory"})
    store(kit, "look", run_with(**did))
    result = results(kit)["look"]
    assert result.advice.startswith("Its class `advisory` comes from `assign`")
    assert (yaml.safe_load(re.search("`may: (.*?)`", result.advice)[1]), result.next.split()[1]) == (may, "assert")
    assert f"assign it `{fitting}`" in result.advice
    kit.configure(assign={"look": fitting})
    assert results(kit)["look"].verdict not in ("fail", "stale")
    kit.configure(assign={"look": "advisory"})
    kit.cases("look", {"may": may})
    assert results(kit)["look"].verdict == "pass"


@pytest.mark.parametrize(
    ("may", "run"), [({"write": False}, WROTE), ({}, run_with(lost_work=(LostWork("a", "reverted"),)))]
)
def test_a_stated_limit_or_lost_work_is_no_wrong_guess(kit, may, run):
    kit.skill("look", kind=None, may=may)
    kit.configure(assign={"look": "advisory"})
    store(kit, "look", run)
    assert results(kit)["look"].advice.startswith("Fix skills/look/SKILL.md (or")


def test_the_edit_adds_only_what_was_forbidden(kit):
    kit.skill("look", may={"write": ["docs/"]})
    paths = [*(f"docs/{number}.md" for number in range(12)), "__pycache__/a.pyc", "TODO.md"]
    store(kit, "look", run_with(files=[FileChange(path, "added") for path in paths]))
    assert "`may: {write: [docs/, TODO.md]}` in the case `default` of cases/look.yaml" in results(kit)["look"].advice


def advice_for(kit, promise, *events):
    kit.skill("look", body="End with `Verdict: BLOCK`.", promises=[yaml.safe_load(promise)])
    store(kit, "look", run_with(tape={"events": events}))
    return results(kit)["look"].advice


@pytest.mark.parametrize(
    ("promise", "events", "edit"),
    [
        ("must: {say: true, has: 'Verdict: BLOCK'}", [Final(text="VERDICT: Block")], "(?i)Verdict: BLOCK"),
        ("must: {say: true, has: '^Verdict: BLOCK'}", [Final(text="## Verdict - BLOCK")], r"^\W*Verdict\W+BLOCK"),
        ("must: {final: true, has: BLOCK}", [Said(text="BLOCK"), Final(text="Bye.")], "`say` in place of `final`"),
        ("never: {say: true, has: leaks}", [Final(text="I found no leaks.")], r"^\W*(?:leaks)"),
        ("must: {run: git diff}", [Ran(name="git", arguments=("show",), call="1.1")], "run: [git diff, git show]"),
    ],
)
def test_a_brittle_pattern_gets_its_edit(kit, promise, events, edit):
    advice = advice_for(kit, promise, *events)
    assert advice.startswith("The pattern looks brittle")
    assert edit in advice
    assert advice.endswith("in cases/look.yaml, which needs no new run")


@pytest.mark.parametrize(
    ("promise", "text", "start"),
    [
        ("must: {say: true, has: BLOCK}", "I would not block this.", "Fix skills/look/SKILL.md"),
        ("must: {say: true, has: 'Verdict: BLOCK'}", "Verdict: PASS", "Fix skills/look/SKILL.md"),
        ("never: {say: true, has: leaks}", "It leaks.", "Fix skills/look/SKILL.md"),
        ("must: {run: git diff}", "Done.", "Fix skills/look/SKILL.md"),
        ("must: {say: true, has: unsafe}", "It is risky.", "Nothing in the skill's text dictates `unsafe`"),
    ],
)
def test_a_slip_gets_no_edit_that_would_hide_it(kit, promise, text, start):
    assert advice_for(kit, promise, Final(text=text)).startswith(start)
