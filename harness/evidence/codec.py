"""Recordings as bytes, sealed with a checksum that shows a hand edit or a bad merge."""

import codecs
import re
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from harness.evidence.snapshot import FORMAT, RUNTIME_NAME, Recording, Run, Snapshot, Tape, TapedTrial, Trial
from harness.evidence.steady import Noise, steady
from harness.evidence.views import with_views, without_views
from harness.storage import format_of, has_conflict, stored_json


class Damaged(Exception):
    """The files are no evidence. The message says why."""


class NewerFormat(Damaged):
    pass


def _number(text: str) -> float:
    """Some formatters write 1.0 as 1."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


# Each would take a line for each word, in a file that is meant to be read.
_SHORT_LISTS = re.compile(rb'(?:(?<=  "watched": )|(?<=  "argv": ))\[\n(?: +"[^\n]*\n)+ *\]')
_CONTENT = msgspec.json.Decoder(float_hook=_number)
_SNAPSHOTS, _TAPES = msgspec.json.Decoder(Snapshot), msgspec.json.Decoder(Tape)


def encode(recording: Recording, noise: Noise | None = None) -> tuple[bytes, bytes]:
    """The snapshot and the tape."""
    shown = tuple(_trial(steady(run, noise or Noise())) for run in recording.runs)
    snapshot = stored_json(
        Snapshot(
            format=FORMAT,
            skill=recording.skill,
            case=recording.case,
            source=recording.source,
            models=recording.models,
            runtime_name=recording.runtime_name,
            runtime=recording.runtime,
            inputs=dict(sorted(recording.inputs.items())),
            trials=shown,
        )
    )
    snapshot = _SHORT_LISTS.sub(lambda found: msgspec.json.format(found[0], indent=0), snapshot)
    taped = tuple(
        replace(without_views(run.tape), exact=None if trial == _trial(run) else _trial(run))
        for run, trial in zip(recording.runs, shown, strict=True)
    )
    tape = _canonical(msgspec.json.encode(Tape(FORMAT, "", taped)))
    checksum = _checksum(_canonical(snapshot), tape)
    return snapshot, tape.replace(b'"checksum":""', f'"checksum":"{checksum}"'.encode(), 1) + b"\n"


def decode(snapshot_bytes: bytes, tape_bytes: bytes | None) -> Recording:
    snapshot_bytes = snapshot_bytes.removeprefix(codecs.BOM_UTF8)
    version = _format(snapshot_bytes, "snapshot")
    if tape_bytes is None:
        raise Damaged("its tape is missing")
    tape_bytes = tape_bytes.removeprefix(codecs.BOM_UTF8)
    try:
        snapshot, tape = _SNAPSHOTS.decode(snapshot_bytes), _TAPES.decode(tape_bytes)
    except (ValueError, RecursionError) as error:
        _format(tape_bytes, "tape")
        if _is_sealed(version, snapshot_bytes, tape_bytes):
            raise NewerFormat(f"it holds something that this release doesn't know ({error})") from error
        raise Damaged(f"it was edited by hand ({error})") from error
    if tape.format != version or not _is_sealed(version, snapshot_bytes, tape_bytes, tape.checksum):
        _format(tape_bytes, "tape")
        raise Damaged("it doesn't match the checksum on its tape: one was edited by hand, or badly merged")
    if not 0 < len(snapshot.trials) == len(tape.trials):
        raise Damaged("it holds no trial, or not those of its tape")
    runs = list(map(_run, snapshot.trials, tape.trials))
    if version == 1:
        from harness.evidence.format_1 import migrated

        runs = [migrated(run, snapshot.inputs) for run in runs]
    head = (snapshot.skill, snapshot.case, snapshot.source, snapshot.models, snapshot.runtime)
    return Recording(*head, snapshot.inputs, tuple(runs), snapshot.runtime_name or RUNTIME_NAME)


def _trial(run: Run) -> Trial:
    return Trial(run.outcome, run.effects)


def _run(shown: Trial, taped: TapedTrial) -> Run:
    facts = taped.exact or shown
    return Run(facts.outcome, facts.effects, with_views(replace(taped, exact=None)))


def _format(data: bytes, name: str) -> int:
    try:
        version = format_of(data)
    except (ValueError, RecursionError) as error:
        if has_conflict(data):
            raise Damaged(f"the {name} holds a merge conflict") from error
        raise Damaged(f"the {name} can't be read ({error})") from error
    if version > FORMAT:
        raise NewerFormat(f"the {name} has format {version}, and this release reads up to {FORMAT}")
    return version


def _is_sealed(version: int, snapshot: bytes, tape: bytes, checksum: str | None = None) -> bool:
    try:
        checksum = checksum or str(_CONTENT.decode(tape).get("checksum"))
        tape = tape.replace(checksum.encode(), b"", 1)
        if version == 1:
            return checksum == _checksum(*(msgspec.json.format(part, indent=-1) for part in (snapshot, tape)))
        # A tape is written in its canonical form, so one that no formatter has touched needn't be parsed again.
        snapshot = _canonical(snapshot)
        return checksum == _checksum(snapshot, tape.rstrip()) or checksum == _checksum(snapshot, _canonical(tape))
    except (ValueError, RecursionError):
        return False


def _canonical(document: bytes) -> bytes:
    """The same bytes for the same content, whatever the white space, the escapes and the order of keys."""
    return msgspec.json.encode(_CONTENT.decode(document), order="sorted")


def _checksum(snapshot: bytes, tape: bytes) -> str:
    return sha256(snapshot + tape).hexdigest()
