"""Recordings as bytes, sealed with a checksum that shows a hand edit or a bad merge."""

import codecs
from hashlib import sha256

import msgspec

from harness.evidence.snapshot import FORMAT, Recording, Run, Snapshot, Tape, Trial
from harness.storage import format_of, has_conflict, stored_json


class Damaged(Exception):
    """The files are no evidence. The message says why."""


class NewerFormat(Damaged):
    pass


def encode(recording: Recording) -> tuple[bytes, bytes]:
    """The snapshot and the tape."""
    trials = tuple(Trial(run.outcome, run.effects) for run in recording.runs)
    head = (recording.skill, recording.case, recording.source, recording.models, recording.runtime)
    snapshot = stored_json(Snapshot(FORMAT, *head, dict(sorted(recording.inputs.items())), trials))
    taped = tuple(run.tape for run in recording.runs)
    checksum = _checksum(snapshot, stored_json(Tape(FORMAT, "", taped)))
    return snapshot, stored_json(Tape(FORMAT, checksum, taped))


def decode(snapshot_bytes: bytes, tape_bytes: bytes | None) -> Recording:
    snapshot_bytes = _readable(snapshot_bytes, "snapshot")
    if tape_bytes is None:
        raise Damaged("its tape is missing")
    tape_bytes = _readable(tape_bytes, "tape")
    try:
        snapshot = msgspec.json.decode(snapshot_bytes, type=Snapshot)
        tape = msgspec.json.decode(tape_bytes, type=Tape)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"it was edited by hand ({error})") from error
    if tape.checksum != _checksum(snapshot_bytes, tape_bytes.replace(tape.checksum.encode(), b"", 1)):
        raise Damaged("it doesn't match the checksum on its tape: one was edited by hand, or badly merged")
    if not 0 < len(snapshot.trials) == len(tape.trials):
        raise Damaged("it holds no trial, or not those of its tape")
    runs = tuple(Run(t.outcome, t.effects, taped) for t, taped in zip(snapshot.trials, tape.trials, strict=True))
    head = (snapshot.skill, snapshot.case, snapshot.source, snapshot.models, snapshot.runtime)
    return Recording(*head, snapshot.inputs, runs)


def _readable(data: bytes, name: str) -> bytes:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        version = format_of(data)
    except (ValueError, RecursionError) as error:
        if has_conflict(data):
            raise Damaged(f"the {name} holds a merge conflict") from error
        raise Damaged(f"the {name} can't be read ({error})") from error
    if version > FORMAT:
        raise NewerFormat(f"the {name} has format {version}, and this release reads up to {FORMAT}")
    return data


def _checksum(*documents: bytes) -> str:
    # Without white space, so that line endings and a formatter change nothing.
    return sha256(b"".join(msgspec.json.format(document, indent=-1) for document in documents)).hexdigest()
