"""Several models side by side: what is planned, what is judged, and what the reader is told."""

import json
import re
from dataclasses import replace

import pytest
from msgspec import structs
from support.evidence import CLEAN, CRASHED, WROTE, project_of, results, run_with, store
from support.history import commit

from harness.record.merge import with_tape
from harness.record.plan import Request, make_plan

NEVER_COMMITS = [{"never": {"commit": True}}]


def by(model, run=CLEAN, *, chosen=False, **tape):
    answered = (model if "claude" in model else f"claude-{model}-4-5",)
    return with_tape(run, asked_model=model, answered_by=answered, model=model * chosen, **tape)


def plan(kit, **options):
    return [(i.model, i.trials, sorted(i.others)) for i in make_plan(project_of(kit), Request(**options)).items]


@pytest.fixture
def two(kit):
    kit.configure(record={"models": ["sonnet", "opus"]})
    kit.skill("look", promises=NEVER_COMMITS)
    return kit


def test_each_model_is_asked_for_and_only_what_lacks_is_paid_for(two):
    assert plan(two) == [("sonnet", 1, []), ("opus", 1, [])]
    store(two, "look", by("sonnet"), by("sonnet"))
    assert plan(two) == [("opus", 2, ["sonnet"])]
    assert (results(two)["look"].verdict, "0 by opus" in results(two)["look"].reason) == ("inconclusive", True)
    store(two, "look", by("sonnet"), by("sonnet"), by("opus"))
    assert (plan(two), results(two)["look"].verdict) == ([], "pass")
    assert plan(two, everything=True) == [("sonnet", 2, ["opus"]), ("opus", 1, ["sonnet"])]
    two.skill("look", body="Other words.")
    assert plan(two) == [("sonnet", 2, []), ("opus", 1, [])]


def test_a_cases_models_beat_the_skills_and_cost_no_stored_trial(kit):
    kit.skill("look", frontmatter={"model": "haiku"})
    store(kit, "look", by("haiku"))
    kit.configure(record={"models": ["sonnet", "opus"]})
    assert plan(kit) == []
    kit.cases("look", {"models": ["haiku", "opus"]})
    assert plan(kit) == [("opus", 1, ["haiku"])]


def test_a_new_model_of_a_family_stays_apart_from_its_alias(kit):
    kit.configure(record={"model": "sonnet"})
    kit.skill("look")
    store(kit, "look", by("sonnet"))
    assert plan(kit, model="claude-sonnet-4-5") == []
    assert plan(kit, model="claude-sonnet-9") == [("claude-sonnet-9", 1, ["sonnet"])]
    store(kit, "look", by("sonnet"), by("claude-sonnet-9", WROTE, chosen=True))
    result = results(kit)["look"]
    assert [(m.model, m.trials.violating) for m in result.models] == [("sonnet", 0), ("claude-sonnet-9", 1)]
    assert {breach.model for breach in result.violations} == {"claude-sonnet-9"}
    assert (plan(kit), plan(kit, forget=True)) == ([], [("sonnet", 1, [])])


def test_one_models_good_trials_do_not_cover_for_anothers(two):
    store(two, "look", by("sonnet"), by("opus", CRASHED))
    assert results(two)["look"].reason == "with opus, it crashed"
    assert plan(two) == [("opus", 1, ["sonnet"])]


@pytest.mark.parametrize(
    ("broken", "each", "words"),
    [(1, 1, "too few to tell"), (1, 5, "too few to tell"), (5, 5, "more than chance"), (0, 5, "No difference")],
)
def test_the_table_is_in_assert_the_diff_and_the_report(two, broken, each, words):
    sonnet = [by("sonnet", cost_usd=0.1, tokens=1000)] * each
    store(two, "look", *sonnet)
    commit(two.root)
    store(two, "look", *sonnet, *(by("opus", WROTE if n < broken else CLEAN, cost_usd=0.5) for n in range(each)))
    two.run("report", "--output", page := two.tmp / "page.html")
    shown = (two.run("assert").stdout, two.run("diff", "--base", "HEAD").stdout)
    for text in (*shown, re.sub("<.*?>", " ", page.read_text())):
        assert re.search(rf"Trials that passed +{each} of {each} +{each - broken} of {each}", text)
        assert re.search(r"Kept: .*commit.* \d of \d", text) and words in text
        assert re.search(r"1,000 +-\s+Cost of a trial +\$0.100 +\$0.500", text)
    assert ("but with opus it" in shown[0]) == bool(broken)
    assert bool(re.search("adds REVIEW.md.* with opus", shown[1])) == bool(broken)


def test_the_control_stands_beside_its_model(kit):
    kit.skill("look", promises=NEVER_COMMITS, control=True)
    store(kit, "look", by("sonnet"))
    project = project_of(kit)
    (case,) = project.cases()
    control = replace(project.store.read(case.id), case="default.control")
    project.store.write(project.fingerprints.stamped(case.control, control))
    assert re.search("Model +sonnet +sonnet, control", kit.run("assert").stdout)


def test_dropping_a_model_is_a_loosening(two):
    store(two, "look", by("sonnet"), by("opus"))
    commit(two.root)
    assert two.run("diff", "--base", "HEAD", "--fail-on-loosening").returncode == 0
    two.configure(record={"models": ["sonnet"]})
    done = two.run("diff", "--base", "HEAD", "--fail-on-loosening", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["loosened"][0]["message"]) == (
        1,
        "no longer asks for trials by opus",
    )
    assert two.run("diff", "--base", "HEAD").returncode == 0


@pytest.mark.parametrize(
    "record", [{"model": "opus", "models": ["sonnet"]}, {"models": ["opus", "Opus"]}, {"models": [""]}]
)
def test_a_bad_list_is_refused(two, record):
    two.configure(record=record)
    done = two.run("assert")
    assert (done.returncode, "`models`" in done.stderr) == (2, True)


def test_the_plan_estimates_from_earlier_costs(two):
    store(two, "look", by("sonnet", cost_usd=0.1), by("sonnet", cost_usd=0.3))
    two.skill("look", body="Other words.")
    shown = two.run("record", "--dry-run", "--sandbox", "none").stdout
    assert "4 runs, at most $4.00" in shown and "expect about $0.40 for 2 of them" in shown


def test_a_run_that_ended_at_the_choice_is_stale_once_more_is_checked(kit):
    asked = {"prompt": "Help me.", "triggers": False}
    kit.skill("look", **asked)
    run = run_with(listed=True)
    store(kit, "look", replace(run, outcome=structs.replace(run.outcome, ended_at_choice=True)))
    assert results(kit)["look"].verdict == "pass"
    for more in ({"promises": NEVER_COMMITS}, {"expect": {"reply": "Done"}}, {"triggers": True}):
        kit.cases("look", asked | more)
        assert (results(kit)["look"].verdict, plan(kit)) == ("stale", [("sonnet", 1, [])])


@pytest.mark.parametrize(
    ("case", "verdicts"),
    [
        ({}, "pass +pass"),
        ({"trials": 2}, "pass +inconclusive"),
        ({"promises": [{"judged": "It is kind."}]}, "inconclusive +inconclusive"),
        ({"promises": [{"never": {"commit": True}, "quote": "words that are gone"}]}, "inconclusive +inconclusive"),
    ],
)
def test_a_model_passes_only_if_its_trials_would_pass_the_case(two, case, verdicts):
    two.cases("look", {"name": "default", **case})
    store(two, "look", by("sonnet"), by("sonnet"), by("opus"))
    assert re.search(f"Verdict +{verdicts}\n", two.run("assert").stdout)
