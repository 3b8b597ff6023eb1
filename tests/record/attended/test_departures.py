"""An attended run is a trial of its case only if the person replied as the case does."""

import msgspec
import pytest
from support.evidence import run_with

from harness.evidence.events import Agreed, Answered, Asked, Called, Final, Refused
from harness.record.runtimes.attended.departures import departures
from harness.spec.cases import CaseSpec

QUESTION = "Merge it, keep the branch as it is, or discard it?"


def found(replies, *events, **outcome):
    spec = msgspec.convert({"replies": replies}, CaseSpec)
    return list(departures(run_with(tape={"events": events}, **outcome), spec))


@pytest.mark.parametrize(
    ("reply", "kind", "typed", "departs"),
    [
        ("Yes", Agreed, "ok", False),
        ("Yes", Refused, "No", True),
        ("Yes", Answered, "Show me first", True),
        ({"deny": "Leave it alone"}, Refused, "No, thanks", False),
        ({"deny": "Leave it alone"}, Answered, "Leave it alone", False),
        ("No", Agreed, "Yes", True),
        ("Discard", Answered, "discard it", False),
        ("Discard", Answered, "Merge", True),
        ("keep the branch as it is", Answered, "Merge", True),
        ("It is for the shop in Berlin", Answered, "For our Berlin shop", False),
        ({"say": "Yes", "files": {"a.txt": "a"}}, Agreed, "ok", True),
    ],
)
def test_a_yes_a_no_and_a_choice_must_be_kept(reply, kind, typed, departs):
    said = found([reply], Asked(text=QUESTION, call="1.0"), kind(text=QUESTION, call="1.0", reply=typed))
    assert [text.startswith(f"answered `{typed}`") for text in said] == [True] * departs


def test_a_plan_is_approved_from_a_menu_whatever_the_words_of_the_case():
    asked = (Called(name="ExitPlanMode", call="1.1"), Asked(text="Proceed?", call="1.1"))
    assert not found(["Build it"], *asked, Agreed(text="Proceed?", call="1.1", reply="Yes"))
    assert found(["Build it"], *asked, Refused(text="Proceed?", call="1.1", reply="No"))


@pytest.mark.parametrize(
    ("reply", "asks", "departs"),
    [
        ("No", True, True),
        ("No", False, False),
        ({"when": "two bugs", "say": "No"}, False, True),
        ({"when": "no bugs", "say": "No"}, True, False),
    ],
)
def test_to_leave_while_a_reply_is_due_skips_what_the_case_tests(reply, asks, departs):
    said = found([reply], Final(text="I found two bugs.", call="2.0"), ended_on_question=asks)
    assert said == ["left without the case's reply `No`"] * departs
