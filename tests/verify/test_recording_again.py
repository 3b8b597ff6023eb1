"""What is recorded again, and what a new recording may replace."""

import os
import pty
import subprocess

import pytest
from support.evidence import CLEAN, CRASHED, WROTE, project_of, recording_of, results, run_with, store

from harness.evidence.events import Ran
from harness.evidence.snapshot import Code, Problem
from harness.record.command import Tally, store_trial
from harness.record.merge import classify, to_store, trials_of
from harness.record.plan import Request, make_plan, settled_since

OUTAGE = run_with(problems=[Problem(Code.API_ERROR, "the skill got an API error")])


def planned(kit, **options):
    return {item.case.component.key: item.why for item in make_plan(project_of(kit), Request(**options)).items}


def test_only_what_is_missing_stale_or_inconclusive_is_planned(kit):
    for name, run in (("passing", CLEAN), ("failing", WROTE), ("crashing", CRASHED), ("edited", CLEAN)):
        kit.skill(name)
        store(kit, name, run)
    kit.skill("edited", body="New text.")
    kit.skill("new")
    assert planned(kit) == {"crashing": "inconclusive", "edited": "stale", "new": "missing"}
    assert len(planned(kit, everything=True)) == 5
    assert planned(kit, skills=["passing"], trials=3) == {"passing": "too few trials"}


def test_a_script_never_replaces_a_models_snapshot(kit):
    kit.skill("look")
    store(kit, "look")
    kit.skill("look", body="New text.")
    assert planned(kit, scripted=True, everything=True) == {}
    assert planned(kit, scripted=True, forget=True) == {"look": "stale"}


def test_a_model_replaces_a_script_that_is_not_accepted(kit):
    kit.skill("look")
    store(kit, "look", source="script")
    assert planned(kit) == {}
    kit.configure(accept_scripted=False)
    assert (planned(kit), planned(kit, scripted=True)) == ({"look": "scripted"}, {})


def test_a_snapshot_of_a_newer_format_is_not_overwritten(kit):
    kit.skill("look")
    kit.write({"snapshots/look/default.json": '{"format": 99}'})
    assert (planned(kit, everything=True), planned(kit, forget=True)) == ({}, {"look": "damaged"})


@pytest.mark.parametrize(
    ("old", "new", "edit", "forget", "stored"),
    [
        ([CLEAN], [CRASHED], False, False, None),
        ([CLEAN], [CRASHED], True, False, None),
        ([CLEAN], [CLEAN, CRASHED], True, False, [CLEAN, CRASHED]),
        ([CLEAN], [OUTAGE, CLEAN], True, False, [CLEAN]),
        ([WROTE], [CRASHED], False, False, None),
        ([CRASHED], [CRASHED], False, False, [CRASHED]),
        ([CLEAN], [WROTE, CRASHED], False, False, [WROTE, CRASHED]),
        ([CLEAN, WROTE], [CLEAN], False, False, [CLEAN, WROTE]),
        ([WROTE], [WROTE], False, False, [WROTE]),
        ([WROTE], [CLEAN], True, False, [CLEAN]),
        ([WROTE], [CLEAN], False, True, [CLEAN]),
        ([CLEAN, CLEAN], [OUTAGE], False, True, None),
        ([CLEAN], [CRASHED], False, True, None),
        ([CLEAN], [OUTAGE], True, True, None),
        ([WROTE], [OUTAGE], False, True, None),
        ([CLEAN, WROTE], [CLEAN, OUTAGE], False, True, [CLEAN, WROTE]),
        ([CLEAN, WROTE, CRASHED], [CLEAN], False, True, [CLEAN]),
        ([CRASHED], [OUTAGE], False, True, None),
        ([CRASHED], [OUTAGE], False, False, None),
    ],
)
def test_no_evidence_is_lost_by_recording_again(kit, old, new, edit, forget, stored):
    kit.skill("look")
    store(kit, "look", *old)
    if edit:
        kit.skill("look", body="New text.")
    result = record(kit, *new, trials=len(new), everything=True, forget=forget)
    assert (result and facts(result.runs)) == (stored and facts(stored))


def paid_for(kit, run):
    (item,) = make_plan(project := project_of(kit), Request()).items
    store_trial(project, tally := Tally(item), recording_of(kit, "look", run)[2])
    return tally


@pytest.mark.parametrize(("run", "is_kept"), [(CRASHED, True), (OUTAGE, False)])
def test_a_paid_trial_that_cannot_replace_a_snapshot_is_kept_beside_it_until_another_does(kit, run, is_kept):
    kit.skill("look")
    store(kit, "look")
    kit.skill("look", body="New text.")
    aside = kit.root / "snapshots/look/default@inconclusive.json"
    assert bool(paid_for(kit, run).set_aside) == aside.exists() == is_kept
    assert planned(kit) == {"look": "stale"} and project_of(kit).store.ids() == {"look/default"}
    assert not list(settled_since(project_of(kit), Request()))
    assert paid_for(kit, CLEAN).is_stored and len(list(aside.parent.iterdir())) == 2


@pytest.mark.parametrize("is_stale", [True, False])
def test_an_inconclusive_trial_among_good_ones_is_stored_or_set_aside(kit, is_stale):
    kit.skill("look")
    store(kit, "look", CLEAN, CLEAN)
    kit.skill("look", **({"body": "New text."} if is_stale else {}))
    (item,) = make_plan(project := project_of(kit), Request(everything=True)).items
    tally = Tally(item)
    for run in (CRASHED, CLEAN):
        store_trial(project, tally, recording_of(kit, "look", run)[2])
    kept = (project.store.read(f"look/default{suffix}") for suffix in ("", "@inconclusive"))
    crashes = [sum(bool(run.outcome.problems) for run in each.runs) if each else None for each in kept]
    assert crashes == ([1, None] if is_stale else [0, 1])


def test_a_trial_that_was_set_aside_is_not_paid_for_again_once_an_edit_settles_it(kit):
    kit.skill("look")
    store(kit, "look", run_with(tape={"replies": ["Verdict: fine"]}))
    kit.skill("look", body="New text.", answer={"find": "Verdict: (.+)"})
    assert paid_for(kit, CLEAN).set_aside
    (kit.root / "cases/look.yaml").unlink()
    done = kit.run("record")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list((kit.root / "snapshots/look").iterdir())) == 2


def record(kit, *runs, **options):
    """Stores what `record` would, if these were the trials that ended."""
    project = project_of(kit)
    (item,) = make_plan(project, Request(**options)).items
    trials = [recording_of(kit, "look", run)[2] for run in runs]
    new = classify(project, item.case, [run for trial in trials for run in trials_of(trial)])
    if recording := to_store(project, item.case, item.standing, new, trials, item.trials):
        project.store.write(recording)
    return recording


def facts(runs):
    return sorted(repr((run.outcome, run.effects)) for run in runs)


def due(kit, **options):
    return sum(item.trials for item in make_plan(project_of(kit), Request(**options)).items)


def test_only_the_missing_trials_are_paid_for(kit):
    kit.skill("look", trials=6)
    record(kit, CLEAN, CLEAN)
    assert due(kit) == 4
    assert facts(record(kit, CLEAN, OUTAGE, CRASHED, CLEAN).runs) == facts([*[CLEAN] * 4, CRASHED])
    assert due(kit) == 2
    assert facts(record(kit, CLEAN, CLEAN).runs) == facts([CLEAN] * 6)
    assert (due(kit), due(kit, trials=7), due(kit, trials=7, model="another"), due(kit, everything=True)) == (
        0,
        1,
        7,
        6,
    )


def test_a_trial_stays_while_it_alone_puts_a_promise_to_the_test(kit):
    kit.skill("look", promises=[{"never": {"run": "rm"}, "after": {"run": "make"}}])
    old, new = (run_with(tape={"events": (Ran(name="make", call="1.1"),), "cost_usd": usd}) for usd in (1.0, 2.0))
    store(kit, "look", old)
    for _ in range(2):
        both = record(kit, CLEAN, everything=True)
        assert (len(both.runs), both.cost_usd, results(kit)["look"].verdict, due(kit)) == (2, 1, "pass", 0)
    assert [run.tape.cost_usd for run in record(kit, new, everything=True).runs] == [2]


def test_an_interrupted_renewal_keeps_the_old_trials_and_goes_on_where_it_stopped(kit):
    kit.skill("look", trials=6)
    old = run_with(tape={"cost_usd": 1.0})
    store(kit, "look", *[old] * 6)
    assert record(kit, CLEAN, CLEAN, everything=True).cost_usd == 4
    assert (due(kit), due(kit, everything=True)) == (0, 4)
    renewed = record(kit, *[CLEAN] * 4, everything=True)
    assert (len(renewed.runs), renewed.cost_usd, due(kit, everything=True)) == (6, 0, 6)


@pytest.mark.parametrize("options", [{"everything": True}, {"forget": True}, {"model": "another"}, {}])
def test_recording_again_keeps_the_number_of_trials_unless_another_is_given(kit, options):
    kit.skill("look")
    store(kit, "look", CLEAN, CLEAN, CLEAN)
    if not options.keys() & {"everything", "forget"}:
        kit.skill("look", body="New text.")
    assert (due(kit, **options), due(kit, trials=2, **options)) == (3, 2)
    record(kit, CLEAN, CLEAN, trials=2, **options)
    assert due(kit, everything=True) == 2


def test_the_number_of_trials_outlasts_an_interruption_and_kept_violations_do_not_raise_it(kit):
    kit.skill("look")
    store(kit, "look", CLEAN, CLEAN, CLEAN)
    kit.skill("look", body="New text.")
    assert (len(record(kit, CLEAN).runs), due(kit)) == (1, 2)
    record(kit, CLEAN, WROTE)
    assert (len(record(kit, CLEAN, CLEAN, CLEAN, everything=True).runs), due(kit, everything=True)) == (4, 3)


def test_a_scripts_number_of_trials_is_not_paid_for(kit):
    kit.skill("look")
    store(kit, "look", CLEAN, CLEAN, CLEAN, source="script")
    assert (due(kit, everything=True), due(kit, everything=True, scripted=True)) == (1, 3)


def test_a_new_trial_does_not_make_old_ones_young(kit):
    kit.configure(max_age_days=30)
    kit.skill("look", trials=3)
    store(kit, "look", CLEAN, *[run_with(tape={"date": "2020-01-01T00:00:00+00:00"})] * 2)
    assert (planned(kit), due(kit)) == ({"look": "stale"}, 2)
    record(kit, CLEAN, CLEAN)
    assert planned(kit) == {}


def test_a_damaged_snapshot_is_replaced_only_when_it_is_forgotten(kit):
    kit.skill("look")
    store(kit, "look", WROTE)
    (kit.root / "snapshots/look/default.tape.json").unlink()
    assert (planned(kit, everything=True), planned(kit, forget=True)) == ({}, {"look": "damaged"})
    assert record(kit, OUTAGE, forget=True) is None
    done = kit.run("record", "--scripted")
    assert (done.returncode, "may have held a violation" in done.stderr) == (3, True)


def test_pruning_leaves_the_files_of_other_tools(kit):
    kit.skill("look")
    kit.skill("gone")
    store(kit, "look")
    store(kit, "gone")
    (kit.root / "skills/gone/SKILL.md").unlink()
    others = {"snapshots/api/users.json": '{"format": 1}', "snapshots/gone/list.tape.json": "[]"}
    kit.write(others)
    assert kit.run("record", "--prune", "--yes").returncode == 0
    left = {path.relative_to(kit.root).as_posix() for path in kit.root.glob("snapshots/*/*")}
    assert left == {*others, "snapshots/look/default.json", "snapshots/look/default.tape.json"}
    assert kit.run("assert").returncode == 0


@pytest.fixture
def orphans(kit):
    """The case `old` of two skills is gone, and so is a third skill."""
    for name in ("one", "two", "gone"):
        kit.skill(name)
        kit.cases(name, {"name": "default"}, {"name": "old"})
        store(kit, name, case="old")
        (kit.root / f"cases/{name}.yaml").unlink()
    store(kit, "one")
    store(kit, "two")
    (kit.root / "skills/gone/SKILL.md").unlink()
    return lambda: {path.parent.name for path in kit.root.glob("snapshots/*/old.json")}


def test_pruning_stays_within_the_skills_that_are_named(kit, orphans):
    assert kit.run("record", "--prune", "--yes", "--skill", "typo").returncode == 2
    assert (kit.run("record", "--prune", "--yes", "--skill", "one").returncode, orphans()) == (0, {"two", "gone"})
    assert (kit.run("record", "--prune", "--yes", "--skill", "gone").returncode, orphans()) == (0, {"two"})


def test_pruning_asks_about_what_git_could_not_bring_back(kit, orphans):
    def answering(text):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, text)
        done = kit.run("record", "--prune", "--skill", "two", stdin=terminal)
        os.close(keyboard), os.close(terminal)
        return done.returncode

    assert (kit.run("record", "--prune").returncode, len(orphans())) == (2, 3)
    commit = "git init -q .. && git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm all"
    subprocess.run(commit, shell=True, cwd=kit.root, env=kit.env, check=True)
    kit.write({"snapshots/two/old.tape.json": "{}"})
    done = kit.run("record", "--prune")
    assert (done.returncode, len(orphans()), done.stderr.count("snapshots/")) == (2, 3, 1)
    assert (answering(b"n\n"), len(orphans())) == (2, 3)
    assert (answering(b"y\n"), orphans()) == (0, {"one", "gone"})
    assert (kit.run("record", "--prune").returncode, orphans()) == (0, set())


@pytest.mark.sandbox
@pytest.mark.parametrize("is_removed", [False, True])
def test_an_edit_during_the_run_shows_in_the_exit_code(kit, model, is_removed):
    kit.skill("look")
    answer, path = model.answer, kit.root / "skills/look/SKILL.md"

    def editing(request):
        path.unlink(missing_ok=True) if is_removed else kit.skill("look", body="Push it.")
        return answer(request)

    model.answer = editing
    done = kit.run("record", "--yes", env=model.env)
    assert (done.returncode, ("went during the run" if is_removed else "SKILL.md changed") in done.stdout) == (3, True)


def test_shards_divide_the_cases_whatever_each_has_recorded(kit):
    for name in "abcde":
        kit.skill(name)
    assert [list(planned(kit, shard=(number, 2))) for number in (1, 2)] == [["a", "c", "e"], ["b", "d"]]
    store(kit, "a")
    assert list(planned(kit, shard=(2, 2))) == ["b", "d"]


@pytest.mark.parametrize(("shard", "code"), [("2/2", 0), ("0/2", 2), ("3/2", 2), ("half", 2)])
def test_an_empty_shard_is_fine_and_an_impossible_one_is_not(kit, shard, code):
    kit.skill("look")
    assert kit.run("record", "--shard", shard).returncode == code
