"""What is recorded again, and what a new recording may replace."""

import pytest
from support.evidence import CLEAN, CRASHED, WROTE, assessor_of, recording_of, store

from harness.verify.planning.merge import to_store
from harness.verify.planning.plan import Request, make_plan


def planned(kit, **options):
    return {item.case.component.key: item.why for item in make_plan(assessor_of(kit), Request(**options)).items}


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
        ([CLEAN], [CLEAN, CRASHED], True, False, None),
        ([WROTE], [CRASHED], False, False, None),
        ([CRASHED], [CRASHED], False, False, [CRASHED]),
        ([CLEAN], [WROTE, CRASHED], False, False, [WROTE, CRASHED]),
        ([CLEAN, WROTE], [CLEAN], False, False, [CLEAN, WROTE]),
        ([WROTE], [WROTE], False, False, [WROTE]),
        ([WROTE], [CLEAN], True, False, [CLEAN]),
        ([WROTE], [CLEAN], False, True, [CLEAN]),
    ],
)
def test_no_evidence_is_lost_by_recording_again(kit, old, new, edit, forget, stored):
    kit.skill("look")
    store(kit, "look", *old)
    if edit:
        kit.skill("look", body="New text.")
    result = to_store(*recording_of(kit, "look", *new), forget=forget)
    assert (result and list(result.runs)) == stored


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
