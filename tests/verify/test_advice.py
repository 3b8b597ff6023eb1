"""A verdict says what the skill may do, and names a next step that helps."""

import pytest
from support.evidence import WROTE, results, run_with, store

from harness.evidence.effects import Sighting
from harness.evidence.snapshot import Code, Problem


@pytest.mark.parametrize(
    ("may", "promise"),
    [
        ({}, "to change no file"),
        ({"max_files": 3}, "to change no file"),
        ({"write": ["docs/"]}, "to do no more than write `docs/`"),
        (
            {"write": ["a"], "delete": ["b"], "max_files": 1},
            "to do no more than write `a`, remove `b` and change at most 1 file",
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
