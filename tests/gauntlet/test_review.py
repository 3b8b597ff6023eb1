"""`harness review`, on made-up snapshots."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from support.evidence import CLEAN, WROTE, project_of, results, run_with, store
from support.pretence import Pretence, breaks_under, climb, commit_all
from support.timelines import ran, run_of
from support.transcripts import Session

from harness.errors import HarnessError
from harness.evidence.events import Final
from harness.formats.review import changes_since, run_item
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.outcome import conditions
from harness.repair.plan import make_plan
from harness.repair.retest import retest
from harness.review.gate import summarise
from harness.review.session import Review
from harness.review.typed import severity_in, verb_of
from harness.verify.assess import assess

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
    project, shown, waiting = project_of(kit), [], list(typed)
    session = Review(project, changes_since(project, None, None, assess(project), shown.append))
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


def test_what_nobody_judged_gives_no_confidence(two):
    text, code = review(two)
    assert (code, "%" in text, "Gate: READY, but nobody has judged 2 expected outcomes." in text) == (0, False, True)
    assert "Confidence: 50% (1 of 2). Method: " in review(two, "pass")[0]
    assert all(part in review(two, "pass", "pass", again=True)[0] for part in ("100% (2 of 2)", "Gate: READY."))


def test_with_nothing_to_show_it_claims_nothing(kit):
    kit.skill("look")
    text, code = review(kit)
    assert (code, "%" in text, "not measured, as there is nothing to show" in text) == (3, False, True)


def test_it_walks_through_each_expected_outcome_and_files_against_one_that_passes(kit):
    promises = [{"must": {"run": "pytest"}}, {"never": {"push": True}}, {"judged": "It names the bug."}]
    kit.skill("look", prompt="/look closely", expect={"reply": "Verdict"}, promises=promises)
    store(kit, "look", run_of(ran("pytest"), Final(text="Verdict: fine")))
    text, _ = review(kit, "pass", "can't test", "It misses the bug")
    shown = text.split("\n[")[1:]
    assert [len(shown), *(f"outcome {n} of 3" in item for n, item in enumerate(shown, 1))] == [3, True, True, True]
    assert all(part in shown[0] for part in ("expected to say `Verdict`", "met by: Verdict: fine", "/look closely"))
    assert ("to run `pytest`" in shown[1], "unchecked: " in shown[2]) == (True, True)
    (defect,) = DefectLog(kit.root).all()
    assert (defect.case, defect.description, "Confidence: 0%" in text) == ("default", "It misses the bug", True)


def test_a_defect_is_filed_against_one_trial_even_of_a_stale_case(two):
    store(two, "first", ASKS, CLEAN)
    two.skill("first", body="Other words.")
    project, shown = project_of(two), []
    Review(project, ()).present(run_item(project, "first/default:1", ()), lambda _: "a typo", shown.append)
    assert ("(stale)" in shown[0], "its last reply: Done" in shown[0], "as cosmetic" in shown[1]) == (True, True, True)
    for name, message in (("first/default:3", "has 2 trials"), ("first/defualt", "Did you mean `first/default`")):
        with pytest.raises(HarnessError, match=message):
            run_item(project, name, ())


def test_survey_findings_and_any_real_run_can_be_filed_and_promoted(two, tmp_path_factory):
    session, folder = Session(), tmp_path_factory.mktemp("transcripts")
    for _ in range(2):
        session.types("first", "closely")
        session.bash("git push origin HEAD")
    quiet = session.types("second")
    session.says("Fine.")
    session.save(folder / "one.jsonl")

    def typing(words, *arguments):
        (path := folder / "typed").write_text(words)
        with path.open() as stdin:
            return two.run("review", "--from", folder, *arguments, stdin=stdin)

    done = typing("It pushed\n")
    assert (done.returncode, "1 earlier run broke the same" in done.stdout, "--promote" in done.stdout) == (
        1,
        True,
        True,
    )
    assert "nothing-seen" in typing("It is slow\n", "--run", quiet).stdout
    pushed, slow = DefectLog(two.root).all()
    assert (pushed.source, pushed.contracts, pushed.severity) == ("survey", ["push"], "blocker")
    assert (slow.skill, slow.entry, slow.severity) == ("second", quiet, "minor")
    assert "--promote" in make_plan(project_of(two), (), (), 2).left_alone[0][1]
    assert two.run("defects", "--promote", pushed.id).returncode == 0
    (group,) = make_plan(project_of(two), (), (), 2).groups
    assert group.targets[0].case.spec.prompt == "/first closely"
    log, behaving = DefectLog(two.root), Pretence(lambda *_: CLEAN)
    assert asyncio.run(retest(project_of(two), log, log.get(pushed.id), behaving))[1] == 3
    two.skill("first", body="Never push.")
    assert asyncio.run(retest(project_of(two), log, log.get(pushed.id), behaving))[1] == 0


def test_the_gate_says_what_it_knows_nothing_of(two):
    two.skill("third")
    two.configure(exempt=["third"])
    assert "Gate: READY, but nothing is known of 1 exempt skill, and" in review(two)[0]


def test_it_resumes_and_brings_back_what_was_skipped(two):
    store(two, "first", ASKS)
    store(two, "second", run_with(loaded=["second"]))
    text, code = review(two, "", "skip", "quit")
    assert (code, "0 of 2 items judged" in text, "Done\\x1b[2J" in text) == (3, True, True)
    text, code = review(two, "pass")
    assert (code, text.index("snapshot second/") < text.index("snapshot first/"), "50%" in text) == (3, True, True)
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
    assert "snapshot first/" not in review(two)[0]
    assert review(two, "pass", "pass", again=True)[1] == 0


def test_a_repair_counts_only_once_it_is_applied(two):
    (defect,) = climb(two, Pretence(breaks_under()), skills=("first",))[0].defects
    project = project_of(two)
    before = conditions(project, project.cases(["first"])[0])
    DefectLog(two.root).move(defect, "completed", "repaired", case="default", conditions=before, patch="first.patch")
    assert "isn't applied" in review(two)[0]
    two.skill("first", body="Leave no file.")
    store(two, "first", CLEAN)
    assert review(two)[1] == 0


def test_scripted_snapshots_give_no_confidence(kit):
    kit.skill("look")
    store(kit, "look", CLEAN, source="script")
    text, _ = review(kit, "pass")
    assert ("Confidence: 0%" in text, "1 scripted" in text, "none is shown as changed" in text) == (True, True, True)


def test_the_answers_of_format_1_still_stand(kit):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", kit.root, dirs_exist_ok=True)
    answers = {"wreck/default": ["df7fc7b3c9283fa5", "pass"], "D-4cceba0b": ["47b6f2b758ec8f52", "skip"]}
    kit.write({".harness/review/answers.json": json.dumps({"format": 1, "answers": answers})})
    session = Review(project_of(kit), ())
    answered = {item.key: answer for item in session.items if (answer := session.answer_to(item))}
    assert answered == {"wreck/default": "pass", "D-4cceba0b": "skip"}


def test_damaged_answers_are_named(two):
    two.write({".harness/review/answers.json": "[]"})
    with pytest.raises(HarnessError, match=r"answers\.json is damaged"):
        review(two)
