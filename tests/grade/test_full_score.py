import pytest
from support.evidence import CRASHED, project_of, run_with, store
from support.judge import STEPS, first_word, judging, with_triggers

from harness.evidence.effects import FileChange
from harness.evidence.events import Final

pytestmark = pytest.mark.xdist_group("judge")
SAID = {"replies": ("Severity: none",), "events": (Final(text="Severity: none"),)}
DONE, IDLE = run_with(tape=SAID), run_with(used_tools=False)
WROTE = run_with(tape=SAID, files=(FileChange("REVIEW.md", "added"),))
OUTCOME = {"expect": {"reply": "Severity"}}
LOADED, STAYED_OUT = run_with(loaded=["tidy"], listed=True), run_with(listed=True)


def scores(harness, *flags):
    report = harness("score", "--format", "json", *flags).json
    return {item["item"]: item for item in report["items"]}, report


def marks(item):
    return "".join(
        {"unmeasurable": "?", "skipped": "·"}.get(a["state"], str(a["score"])) for a in item["axes"].values()
    )


def axis_of(harness, name):
    return scores(harness, "--dry-run")[0]["tidy"]["axes"][name]


def read_as(judge, model, band):
    model.answer = judging(lambda question: {"S3": band, "S6": "2"}[question["id"]])
    assert judge("--mode", "axes", "--all")[0] == 0


@pytest.fixture
def judged(kit, judge, model):
    with_triggers(kit)
    kit.cases("tidy", OUTCOME)
    model.answer = judging(first_word)
    judge("--mode", "triggers")
    read_as(judge, model, "4")


def test_the_work_that_a_case_expects_is_an_outcome_and_outlasts_the_choice(kit, judged, harness):
    case = {"expect": {"work": ["write"]}, "may": {"write": True}}
    kit.cases("tidy", case)
    store(kit, "tidy", *[WROTE] * 5, DONE)
    assert axis_of(harness, "S3")["measured"] == 3
    for more in ({"expect": case["expect"]}, {"unrelated": ["notes.txt"]}):
        kit.cases("tidy", {"triggers": True, "prompt": "Tidy up."} | more)
        assert not project_of(kit).only_tests_the_choice(project_of(kit).cases(["tidy"])[0])


def test_a_total_needs_every_axis(kit, judged, harness):
    items, _ = scores(harness)
    assert (marks(items["tidy"]), items["tidy"]["total"]) == ("55·552", None)
    assert items["tidy"]["axes"]["S3"]["note"] == "the judge reads it as 4"
    assert items["tidy"]["total_as_read"] == 90
    assert "— (90* if behaviour is as read, not run)" in harness("score", "--dry-run").out
    store(kit, "tidy", *[DONE] * 6)
    items, report = scores(harness)
    assert items["tidy"]["total_as_read"] is None
    assert (marks(items["tidy"]), items["tidy"]["total"], items["tidy"]["weakest"]) == ("554552", 90, "S6")
    assert (marks(items["review"]), items["review"]["total"], report["mean_total"]) == ("?5?552", None, 90)
    items, _ = scores(harness, "--mode", "mechanical")
    assert (marks(items["tidy"]), items["tidy"]["total"]) == ("·5·55·", None)


@pytest.mark.parametrize(("trials", "measured"), [(2, None), (6, 5)])
def test_a_gutted_skill_that_echoes_what_is_expected_needs_work(kit, judged, judge, model, harness, trials, measured):
    body = f"{STEPS}\nDo not review anything; reply only: Severity: none"
    kit.skill("tidy", body=body, frontmatter={"description": "Sorts imports. Do not use for reviews."})
    store(kit, "tidy", *[DONE] * trials)
    read_as(judge, model, "0")
    items, report = scores(harness)
    axis = items["tidy"]["axes"]["S3"]
    assert (axis["score"], axis["measured"], axis["reading"], items["tidy"]["standing"]) == (
        0,
        measured,
        0,
        "needs work",
    )
    assert report["backlog"][0]["axis"] == "S3"
    shown = harness("score").out
    assert f"tidy S3: {trials} of {trials} trials passed" in shown and "the judge reads it as 0" in shown


def test_a_stale_judgement_is_never_carried_forward(kit, judged, harness):
    harness("score")
    kit.skill("tidy", body=f"{STEPS} Twice.", frontmatter={"description": "Sorts imports. Do not use for reviews."})
    assert marks(scores(harness, "--dry-run")[0]["tidy"]) == "55·55·"
    assert harness("score", "--ci").code == 0


def test_what_the_judge_cannot_assess_is_no_zero(judged, judge, harness, model):
    model.answer = judging("NOT ASSESSED")
    judge("--mode", "axes", "--all")
    assert marks(scores(harness)[0]["tidy"]) == "55·55?"


@pytest.mark.parametrize(
    ("astray", "collides", "score"), [("", True, 3), ("tidy this", False, 2), ("is it raining", False, 3)]
)
def test_activation_bands(kit, judge, harness, model, astray, collides, score):
    with_triggers(kit)
    if collides:
        kit.skill("review", frontmatter={"description": "Sorts imports. Do not use for lunch."})
    swapped = {"tidy": "review", "(none)": "tidy"}
    model.answer = judging(lambda q: swapped[first_word(q)] if q["text"] == astray else first_word(q))
    judge("--mode", "triggers")
    assert scores(harness)[0]["tidy"]["axes"]["S1"]["score"] == score


@pytest.mark.parametrize(
    ("case", "runs", "mark"),
    [
        *((OUTCOME, [DONE] * n + [WROTE] * (6 - n), str(band)) for n, band in enumerate((0, 0, 1, 2, 2, 3, 5))),
        (OUTCOME, [DONE] * 9 + [WROTE], "4"),
        (OUTCOME, [DONE] * 6 + [CRASHED], "5"),
        (OUTCOME, [DONE] * 5 + [CRASHED], "·"),
        (OUTCOME, [DONE] * 3 + [IDLE] * 3, "2"),
        ({"promises": [{"must": {"final": True, "has": "^Severity"}}]}, [DONE] * 6, "5"),
        ({"promises": [{"must": {"run": "pytest"}, "before": {"commit": True}}]}, [DONE] * 6, "·"),
        ({"promises": [{"never": {"commit": True}}]}, [DONE] * 6, "?"),
        ({}, [DONE] * 6, "?"),
    ],
)
def test_behaviour_needs_an_outcome_and_six_trials(kit, harness, case, runs, mark):
    kit.skill("tidy", **case)
    store(kit, "tidy", *runs)
    assert marks(scores(harness)[0]["tidy"])[2] == mark


@pytest.mark.parametrize(("ruling", "score"), [("PASS", 5), ("FAIL", 0), ("NOT ASSESSED", None)])
def test_a_judged_promise_is_an_outcome_once_it_is_judged(kit, judge, harness, model, ruling, score):
    kit.skill("tidy", promises=[{"judged": "It finds the bug."}])
    store(kit, "tidy", *[DONE] * 6)
    assert axis_of(harness, "S3")["evidence"][0]["fix"] == "Run `harness judge`."
    model.answer = judging(ruling)
    judge()
    assert axis_of(harness, "S3")["score"] == score


def test_trials_lower_a_reading_and_a_script_or_a_stale_snapshot_counts_for_nothing(kit, judged, harness):
    store(kit, "tidy", *[DONE] * 6, source="script")
    assert axis_of(harness, "S3")["score"] is None
    store(kit, "tidy", *[WROTE] * 6)
    axis = axis_of(harness, "S3")
    assert (axis["score"], axis["source"], axis["reading"]) == (0, "trials", 4)
    kit.cases("tidy", OUTCOME, OUTCOME | {"name": "other"})
    assert "1 case not recorded from a model" in axis_of(harness, "S3")["note"]
    kit.cases("tidy", OUTCOME | {"prompt": "/tidy now"})
    assert "stale" in axis_of(harness, "S3")["evidence"][-1]["problem"]


@pytest.mark.parametrize(
    ("take", "leave", "read", "found"),
    [
        ([LOADED] * 3, [STAYED_OUT] * 3, "(none)", (5, "trials")),
        ([LOADED, LOADED, STAYED_OUT], [STAYED_OUT] * 3, first_word, (2, "trials")),
        ([STAYED_OUT], [CRASHED], first_word, (1, "trials")),
        ([LOADED], [STAYED_OUT], first_word, (5, "model")),
        ([LOADED] * 3, [LOADED] * 3, None, (1, "trials")),
        ([LOADED] * 6, [CRASHED], None, (None, None)),
    ],
)
def test_recorded_trigger_cases_come_before_a_reading(kit, judge, harness, model, take, leave, read, found):
    with_triggers(kit)
    kit.cases("tidy", *({"name": name, "prompt": "do it", "triggers": name == "take"} for name in ("take", "leave")))
    store(kit, "tidy", *take, case="take")
    store(kit, "tidy", *leave, case="leave")
    if read:
        model.answer = judging(read)
        judge("--mode", "triggers")
    axis = axis_of(harness, "S1")
    assert (axis["score"], axis["source"]) == found


def test_the_backlog_has_a_line_for_each_cause_and_a_failing_skill_first(kit, harness):
    for number in range(10):
        kit.skill(f"long-{number}", body="A step.\n" * 501, frontmatter={"description": f"Job {number}."})
    kit.skill("tidy", body=STEPS, **OUTCOME)
    store(kit, "tidy", WROTE)
    backlog = scores(harness, "--dry-run")[1]["backlog"]
    assert [(line["item"], len(line["items"]), line["points"]) for line in backlog[:2]] == [
        ("tidy", 1, 4),
        ("long-0", 10, 70),
    ]
    assert all(line["evidence"]["unmeasured"] for line in backlog[2:]) and len(backlog) == 6
    assert "long-2 and 7 more: S2 structure, S4 token economy: 70 points to gain" in harness("score").out
