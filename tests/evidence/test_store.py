import dataclasses
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec.inspect as kinds
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.evidence import CLEAN, WROTE, recording_of, results, store

from harness.evidence import store as codec
from harness.evidence.effects import Changes
from harness.evidence.events import Called, Spawned
from harness.evidence.paths import stored_name
from harness.evidence.snapshot import Outcome, Recording, Run, TapedTrial
from harness.spec.cases import Action

TEXT = st.text(max_size=6) | st.binary(max_size=6).map(stored_name)
SCALARS = {
    kinds.StrType: TEXT,
    kinds.IntType: st.integers(0, 9),
    kinds.BoolType: st.booleans(),
    kinds.NoneType: st.none(),
}


def values_of(info):
    """Any value of a stored type, built from its annotations."""
    match info:
        case type():
            return values_of(kinds.type_info(info))
        case kinds.StructType():
            return st.builds(info.cls, **{field.name: values_of(field.type) for field in info.fields})
        case kinds.VarTupleType():
            return st.lists(values_of(info.item_type), max_size=2).map(tuple)
        case kinds.DictType():
            return st.dictionaries(values_of(info.key_type), values_of(info.value_type), max_size=2)
        case kinds.LiteralType():
            return st.sampled_from(info.values)
        case kinds.EnumType():
            return st.sampled_from(info.cls)
        case kinds.UnionType():
            return st.one_of(*map(values_of, info.types))
    return SCALARS[type(info)]


MAPS = st.dictionaries(TEXT, TEXT, max_size=2)
ACTIONS = st.builds(Action, say=TEXT) | st.builds(Action, tool=TEXT, input=MAPS)
TURNS = ACTIONS | st.tuples(ACTIONS, st.builds(Action, agent=TEXT, script=st.tuples(ACTIONS)))
TAPES = st.builds(
    TapedTrial,
    TEXT,
    st.floats(0, 9),
    st.lists(TURNS, max_size=3).map(tuple),
    events=st.tuples(values_of(Called), values_of(Spawned)),
)
RUNS = st.lists(st.builds(Run, values_of(Outcome), values_of(Changes), TAPES), min_size=1, max_size=2).map(tuple)


@settings(max_examples=60)
@given(st.builds(Recording, TEXT, TEXT, st.just("model"), st.tuples(TEXT), TEXT, MAPS, RUNS))
def test_a_recording_survives_a_round_trip(recording):
    assert codec.decode(*codec.encode(recording)) == recording


@given(st.binary(), st.binary())
def test_different_file_names_stay_different(one, other):
    assert (stored_name(one) == stored_name(other)) == (one == other)
    assert stored_name(b"\\xff" + one) != stored_name(b"\xff" + one)


def without_effects(data):
    snapshot = json.loads(data)
    snapshot["trials"][0]["effects"] = {}
    return json.dumps(snapshot).encode()


@pytest.mark.parametrize(
    ("file", "damage", "reason"),
    [
        ("default.json", lambda data: data[: len(data) // 2], "the snapshot can't be read"),
        ("default.json", lambda data: b"", "the snapshot can't be read"),
        ("default.json", lambda data: b'{"a": ' + b"[" * 100_000, "the snapshot can't be read"),
        ("default.json", lambda data: data.replace(b"checker", b"\xff"), "edited by hand"),
        ("default.json", without_effects, "doesn't match the checksum"),
        ("default.json", lambda data: data.replace(b'"added"', b"7"), "edited by hand"),
        ("default.json", lambda data: b"<<<<<<< ours\n" + data + b"=======\n>>>>>>> theirs\n", "merge conflict"),
        ("default.json", lambda data: data.replace(b'"format": 3', b'"format": 4'), "has format 4"),
        ("default.tape.json", lambda data: data.replace(b'"date":"2', b'"date":"3'), "doesn't match the checksum"),
        ("default.tape.json", lambda data: None, "its tape is missing"),
    ],
)
def test_a_damaged_snapshot_is_named_and_the_others_are_judged(kit, file, damage, reason):
    for name, run in (("damaged", WROTE), ("whole", CLEAN)):
        kit.skill(name)
        store(kit, name, run)
    path = kit.root / "snapshots/damaged" / file
    path.unlink() if (data := damage(path.read_bytes())) is None else path.write_bytes(data)
    found = results(kit)
    assert (found["damaged"].verdict, found["whole"].verdict) == ("inconclusive", "pass")
    assert found["damaged"].reason.startswith("snapshots/damaged/default.json is no evidence")
    assert reason in found["damaged"].reason


def test_one_cases_snapshot_is_no_evidence_for_another(kit):
    kit.skill("look")
    kit.cases("look", {"name": "a"}, {"name": "b"})
    store(kit, "look", case="a")
    for suffix in (".json", ".tape.json"):
        kit.write({f"snapshots/look/b{suffix}": (kit.root / f"snapshots/look/a{suffix}").read_bytes()})
    assert results(kit)["look/b"].reason.endswith("it was recorded for look/a")


def test_line_endings_a_bom_and_a_formatter_are_no_damage(kit):
    kit.skill("look")
    store(kit, "look")
    for path in (kit.root / "snapshots/look").iterdir():
        text = json.dumps(json.loads(path.read_bytes()), indent="\t", sort_keys=True)
        path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert results(kit)["look"].verdict == "pass"


def write_until_killed(store, recording, steps):
    """Writes in a child that dies by SIGKILL after this many syncs and renames."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    left = iter(range(steps, -1, -1))

    def mortal(function):
        return lambda *arguments: function(*arguments) if next(left) else os.kill(os.getpid(), signal.SIGKILL)

    try:
        os.fsync, Path.replace = mortal(os.fsync), mortal(Path.replace)
        store.write(recording)
    finally:
        os._exit(0)


@pytest.mark.parametrize(("steps", "verdict"), [(0, "pass"), (1, "pass"), (2, "pass"), (3, "fail")])
def test_a_kill_during_a_write_leaves_the_old_snapshot_or_the_new(kit, steps, verdict):
    kit.skill("look")
    store(kit, "look", CLEAN)
    project, _, new = recording_of(kit, "look", WROTE)
    assert write_until_killed(project.store, new, steps) == -signal.SIGKILL
    assert results(kit)["look"].verdict == verdict
    assert write_until_killed(project.store, recording_of(kit, "look", CLEAN, CLEAN)[2], 1) == -signal.SIGKILL
    assert results(kit)["look"].verdict == verdict
    store(kit, "look", CLEAN)
    assert sorted(os.listdir(kit.root / "snapshots/look")) == ["default.json", "default.tape.json"]


def test_a_snapshot_of_no_trials_is_no_evidence(kit):
    kit.skill("look")
    empty = dataclasses.replace(recording_of(kit, "look")[2], runs=())
    with pytest.raises(codec.Damaged, match="holds no trial"):
        codec.decode(*codec.encode(empty))


def test_a_reader_beside_a_recording_always_gets_a_whole_pair(kit):
    kit.skill("look")
    store(kit, "look")
    project, _, first = recording_of(kit, "look")
    recordings = [dataclasses.replace(first, runtime=str(number)) for number in range(100)]
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(lambda: list(map(project.store.write, recordings)))
        while not writing.done():
            assert project.store.read("look/default").runs == first.runs
    assert len(writing.result()) == 100
