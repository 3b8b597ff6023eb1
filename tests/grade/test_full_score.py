import pytest
from support.evidence import CLEAN, CRASHED, WROTE, run_with, store
from support.judge import first_word, judging, with_triggers

pytestmark = pytest.mark.xdist_group("judge")
IDLE = run_with(used_tools=False)


def scores(harness, *flags):
    report = harness("score", "--format", "json", *flags).json
    return {item["item"]: item for item in report["items"]}, report


def marks(item):
    return "".join(
        {"unmeasurable": "?", "skipped": "·"}.get(a["state"], str(a["score"])) for a in item["axes"].values()
    )


@pytest.fixture
def judged(kit, judge, model):
    with_triggers(kit)
    model.answer = judging(first_word)
    judge("--mode", "triggers")
    model.answer = judging(lambda question: {"S3": "4", "S6": "2"}[question["id"]])
    assert judge("--mode", "axes")[0] == 0


def test_a_total_needs_every_axis(judged, harness):
    items, report = scores(harness)
    assert (marks(items["tidy"]), items["tidy"]["total"], items["tidy"]["weakest"]) == ("554552", 90, "S6")
    assert (marks(items["review"]), items["review"]["total"], report["mean_total"]) == ("?44552", None, 90)
    assert items["tidy"]["axes"]["S3"]["note"] == "read-only"
    assert [(task["item"], task["axis"]) for task in report["backlog"]] == [("review", "S6"), ("tidy", "S6")]
    assert "4*" in harness("score").out
    items, _ = scores(harness, "--mode", "mechanical")
    assert (marks(items["tidy"]), items["tidy"]["total"]) == ("·5·55·", None)


def test_a_stale_judgement_is_never_carried_forward(kit, judged, harness):
    harness("score")
    kit.skill("tidy", body="Another way.", frontmatter={"description": "Sorts imports. Do not use for reviews."})
    assert marks(scores(harness, "--dry-run")[0]["tidy"]) == "55·55·"
    assert harness("score", "--ci").code == 0


def test_what_the_judge_cannot_assess_is_no_zero(judged, judge, harness, model):
    model.answer = judging("NOT ASSESSED")
    judge("--mode", "axes", "--all")
    assert marks(scores(harness)[0]["tidy"]) == "55?55?"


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
    ("runs", "mark"),
    [
        *(([CLEAN] * passes + [WROTE] * (6 - passes), str(band)) for passes, band in enumerate((0, 0, 1, 2, 2, 3, 5))),
        ([CLEAN] * 9 + [WROTE], "4"),
        ([CLEAN, CRASHED], "5"),
        ([CLEAN, IDLE], "2"),
        ([CRASHED, CRASHED], "?"),
    ],
)
def test_behaviour_comes_from_trials(kit, harness, runs, mark):
    kit.skill("tidy")
    store(kit, "tidy", *runs)
    assert marks(scores(harness)[0]["tidy"])[2] == mark


def test_trials_beat_a_reading_and_a_script_does_not(kit, judged, harness):
    store(kit, "tidy", CLEAN, source="script")
    assert scores(harness)[0]["tidy"]["axes"]["S3"]["source"] == "model"
    store(kit, "tidy", WROTE)
    axis = scores(harness)[0]["tidy"]["axes"]["S3"]
    assert (axis["score"], axis["source"], axis["note"]) == (0, "trials", "0 of 1 trials passed")
    kit.cases("tidy", {"name": "default"}, {"name": "other"})
    assert scores(harness)[0]["tidy"]["axes"]["S3"]["note"].endswith("1 case not recorded from a model")
    kit.cases("tidy", {"prompt": "/tidy now"})
    assert marks(scores(harness)[0]["tidy"])[2] == "·"
