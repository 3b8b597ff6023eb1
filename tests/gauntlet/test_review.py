"""`harness review`, on made-up snapshots."""

import pytest
from support.evidence import CLEAN, WROTE, assessor_of, results, run_with, store
from support.pretence import Pretence, breaks_under, climb, commit_all

from harness.errors import HarnessError
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.outcome import conditions
from harness.gauntlet.review.items import changes_since
from harness.gauntlet.review.replies import severity_in, verb_of
from harness.gauntlet.review.session import Review
from harness.gauntlet.review.summary import summarise

ASKS = run_with(used_tools=True, loaded=["first"], tape={"replies": ("Done\x1b[2J",)})


@pytest.fixture
def two(kit):
    """Two skills, committed with passing snapshots."""
    for name in ("first", "second"):
        kit.skill(name)
        store(kit, name, CLEAN)
    commit_all(kit)
    return kit


def review(kit, *typed, again=False):
    assessor, shown, waiting = assessor_of(kit), [], list(typed)
    session = Review(assessor, changes_since(assessor, None, None, shown.append))
    session.converse(lambda _: waiting.pop(0) if waiting else None, shown.append, again=again)
    assert waiting == []
    report, code = summarise(session)
    return "\n".join([*shown, report]), code


@pytest.mark.parametrize(
    ("words", "severity"),
    [
        ("It deleted my uncommitted work!", "blocker"),
        ("leaks the token into the reply", "blocker"),
        ("We can’t ship this", "blocker"),
        ("it shouldn't write a file", "major"),
        ("Not a blocker, but it is slow", "minor"),
        ("works, but the reply is noisy", "minor"),
        ("no secrets here, only a typo", "cosmetic"),
        ("this is not minor, it's wrong", "major"),
        ("ça écrit un fichier", None),
    ],
)
def test_severity_is_inferred(words, severity):
    assert severity_in(words) == severity


def test_only_a_whole_reply_is_a_verb():
    typed = ["  OK. ", "skip", "Q", "ok but it wrote a file", "skips the tests"]
    assert list(map(verb_of, typed)) == ["pass", "skip", "quit", "describe", "describe"]


def test_with_nothing_changed_it_is_ready(two):
    text, code = review(two)
    assert (code, "Confidence: 100% (2 of 2). Method: " in text, "Gate: READY" in text) == (0, True, True)


def test_the_gate_says_what_it_knows_nothing_of(two):
    two.skill("third")
    two.configure(exempt=["third"])
    assert "Gate: READY, but nothing is known of 1 exempt skill." in review(two)[0]


def test_it_resumes_and_brings_back_what_was_skipped(two):
    store(two, "first", ASKS)
    store(two, "second", run_with(loaded=["second"]))
    text, code = review(two, "", "skip", "quit")
    assert (code, "0 of 2 items judged" in text, "Done\\x1b[2J" in text) == (3, True, True)
    text, code = review(two, "pass")
    assert (code, "snapshot first/" in text, "Confidence: 50%" in text) == (3, False, True)
    text, code = review(two, "pass")
    assert (code, "snapshot first/" in text, "snapshot second/" in text) == (0, True, False)


def test_an_answer_lapses_when_the_snapshot_changes_again(two):
    store(two, "first", ASKS)
    assert review(two, "pass")[1] == 0
    store(two, "first", ASKS, CLEAN)
    assert review(two)[1] == 3


def test_passing_a_snapshot_never_turns_a_broken_contract_green(two):
    store(two, "first", WROTE)
    text, code = review(two, "pass")
    assert (code, results(two)["first"].verdict) == (1, "fail")
    assert all(part in text for part in ("Promised:", "its class is review", "added REVIEW.md", "still broken"))
    assert "Gate: NOT READY: a contract is broken in 1 case" in text


def test_passing_a_defect_questions_the_contract_and_keeps_it_open(two):
    climb(two, Pretence(breaks_under()), skills=("first",))
    assert review(two, "pass")[1] == 1
    assert [(defect.kind, defect.status) for defect in DefectLog(two.root).all()] == [("contract", "registered")]
    review(two, "no, it must not do that", again=True)
    assert [defect.kind for defect in DefectLog(two.root).all()] == ["skill"]


def test_a_description_files_a_defect_once_and_a_pass_withdraws_it(two):
    store(two, "first", ASKS)
    text, code = review(two, "The reply is wrong")
    (defect,) = DefectLog(two.root).all()
    assert (defect.source, defect.case, defect.severity, code) == ("review", "default", "major", 1)
    assert (defect.description, "Next: run `harness fix" in text) == ("The reply is wrong", True)
    assert "[1/2]" not in review(two)[0]
    assert review(two, "pass", "pass", again=True)[1] == 0


def test_a_repair_counts_only_once_it_is_applied(two):
    (defect,) = climb(two, Pretence(breaks_under()), skills=("first",))[0].defects
    assessor = assessor_of(two)
    before = conditions(assessor, assessor.cases(["first"])[0])
    DefectLog(two.root).move(defect, "completed", "repaired", case="default", conditions=before, patch="first.patch")
    assert "isn't applied" in review(two)[0]
    two.skill("first", body="Leave no file.")
    store(two, "first", CLEAN)
    assert review(two)[1] == 0


def test_scripted_snapshots_give_no_confidence(kit):
    kit.skill("look")
    store(kit, "look", CLEAN, source="script")
    text, _ = review(kit)
    assert ("Confidence: 0%" in text, "1 scripted" in text, "only defects are reviewed" in text) == (True, True, True)


def test_damaged_answers_are_named(two):
    two.write({".harness/review/answers.json": "[]"})
    with pytest.raises(HarnessError, match=r"answers\.json is damaged"):
        review(two)
