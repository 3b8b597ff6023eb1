"""Reads and writes the snapshots/ folder. A checksum shows a hand edit or a bad merge."""

import os
import re
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from harness.errors import HarnessError
from harness.evidence import migrate
from harness.evidence.abridge import abridged, abridged_inputs
from harness.evidence.effects import Changes
from harness.evidence.events import Stored
from harness.evidence.normalise import Noise, normalise
from harness.evidence.snapshot import FORMAT, Outcome, Recording, Run, Snapshot, TapedTrial
from harness.storage import (
    MAX_BYTES,
    Conflicted,
    Damaged,
    NewerFormat,
    format_of,
    has_conflict,
    locked_folder,
    read_text,
    stored_json,
    write_durably,
)

SNAPSHOTS_FOLDER = "snapshots"
TAPE_SUFFIX = ".tape.json"
ASIDE_SUFFIX = "@inconclusive"
"""Ends the id of paid trials that couldn't replace their case's snapshot. No case's name can."""
_SNAPSHOT_KEYS = {"format", "skill", "case", "source", "inputs", "trials"}
_PENDING = ".pending"


class _StoredRun(TapedTrial, frozen=True, kw_only=True):
    outcome: Outcome
    changes: Changes

    def as_run(self) -> Run:
        tape = TapedTrial(**{name: getattr(self, name) for name in TapedTrial.__struct_fields__})
        return Run(self.outcome, self.changes, tape)


class _Tape(Stored, frozen=True):
    format: int
    checksum: str
    trials: tuple[_StoredRun, ...]
    inputs: dict[str, str] = msgspec.field(default_factory=dict)
    """The snapshot's, if they are too many for it to list."""


class _Seal(msgspec.Struct):
    checksum: str


def _number(text: str) -> float:
    """Some formatters write 1.0 as 1."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


# Each would take a line for each word, in a file that is meant to be read.
_SHORT_LISTS = re.compile(rb'(?:(?<=  "watched": )|(?<=  "argv": ))\[\n(?: +"[^\n]*\n)+ *\]')
_CONTENT = msgspec.json.Decoder(float_hook=_number)


def encode(recording: Recording, noise: Noise | None = None) -> tuple[bytes, bytes]:
    """The snapshot and the tape."""
    shown = abridged_inputs(recording.inputs)
    snapshot = stored_json(
        Snapshot(
            format=FORMAT,
            skill=recording.skill,
            case=recording.case,
            source=recording.source,
            models=recording.models,
            runtime_name=recording.runtime_name,
            runtime=recording.runtime,
            carried=recording.carried,
            inputs=shown,
            trials=tuple(abridged(normalise(run, noise or Noise())) for run in recording.runs),
        )
    )
    snapshot = _SHORT_LISTS.sub(lambda found: msgspec.json.format(found[0], indent=0), snapshot)
    runs = tuple(_StoredRun(outcome=run.outcome, changes=run.changes, **asdict(run.tape)) for run in recording.runs)
    tape = _canonical(
        msgspec.json.encode(_Tape(FORMAT, "", runs, {} if shown == recording.inputs else recording.inputs))
    )
    checksum = _checksum(_canonical(snapshot), tape)
    return snapshot, tape.replace(b'"checksum":""', f'"checksum":"{checksum}"'.encode(), 1) + b"\n"


@lru_cache(maxsize=2)  # a case is looked at several times in a row, and by `diff` on two sides
def decode(snapshot_bytes: bytes, tape_bytes: bytes | None) -> Recording:
    snapshot_bytes = read_text(snapshot_bytes, "replace").encode()
    version = _format(snapshot_bytes, "snapshot")
    if tape_bytes is None:
        raise Damaged("its tape is missing")
    tape_bytes = read_text(tape_bytes, "replace").encode()
    if not _is_sealed(snapshot_bytes, tape_bytes):
        _format(tape_bytes, "tape")
        raise Damaged("it doesn't match the checksum on its tape: one was edited by hand, or badly merged")
    try:
        recording = _read(snapshot_bytes, tape_bytes) if version == FORMAT else migrate.read(snapshot_bytes, tape_bytes)
    except (ValueError, RecursionError) as error:
        raise NewerFormat(f"it holds something that this release doesn't know ({error})") from error
    if not recording.runs:
        raise Damaged("it holds no trial, or not those of its tape")
    return recording


def _read(snapshot_bytes: bytes, tape_bytes: bytes) -> Recording:
    """The runs come from the tape alone. The snapshot's trials are only a view of them."""
    snapshot, tape = msgspec.json.decode(snapshot_bytes, type=Snapshot), msgspec.json.decode(tape_bytes, type=_Tape)
    runs = tuple(trial.as_run() for trial in tape.trials) if len(snapshot.trials) == len(tape.trials) else ()
    head = (snapshot.skill, snapshot.case, snapshot.source, snapshot.models, snapshot.runtime)
    return Recording(*head, tape.inputs or snapshot.inputs, runs, snapshot.runtime_name)


def _format(data: bytes, name: str) -> int:
    try:
        version = format_of(data)
    except (ValueError, RecursionError) as error:
        if has_conflict(data):
            raise Conflicted(f"the {name} holds a merge conflict") from error
        raise Damaged(f"the {name} can't be read ({error})") from error
    if version > FORMAT:
        raise NewerFormat(f"the {name} has format {version}, and this release reads up to {FORMAT}")
    return version


def _is_sealed(snapshot: bytes, tape: bytes) -> bool:
    try:
        checksum = msgspec.json.decode(tape, type=_Seal).checksum
        tape, canonical = tape.replace(checksum.encode(), b"", 1), _canonical(snapshot)
        # A tape is written in its canonical form, so one that no formatter has touched needn't be parsed again.
        return (
            checksum == _checksum(canonical, tape.rstrip())
            or checksum == _checksum(canonical, _canonical(tape))
            or checksum == _checksum(migrate.as_first_sealed(snapshot), migrate.as_first_sealed(tape))
        )
    except (ValueError, RecursionError):
        return False


def _canonical(document: bytes) -> bytes:
    """The same bytes for the same content, whatever the white space, the escapes and the order of keys."""
    return msgspec.json.encode(_CONTENT.decode(document), order="sorted")


def _checksum(snapshot: bytes, tape: bytes) -> str:
    return sha256(snapshot + tape).hexdigest()


def snapshot_path(case_id: str) -> str:
    return f"{SNAPSHOTS_FOLDER}/{case_id}.json"


def tape_path(case_id: str) -> str:
    return f"{SNAPSHOTS_FOLDER}/{case_id}{TAPE_SUFFIX}"


class Store:
    """Two files can't be replaced at once. So both are first written under pending names, and renaming the
    snapshot is what commits them: a reader who then finds the old tape takes the pending one."""

    def __init__(self, root: Path, noise: Noise | None = None) -> None:
        self._root, self.noise = root, noise or Noise()

    def ids(self) -> set[str]:
        found = set()
        top = os.path.join(self._root, SNAPSHOTS_FOLDER)
        for folder, _, names in os.walk(top):
            if folder != top:
                stems = (n.removesuffix(TAPE_SUFFIX).removesuffix(".json") for n in names if n.endswith(".json"))
                found |= {f"{folder[len(top) + 1 :]}/{stem}".replace(os.sep, "/") for stem in stems}
        return {case_id for case_id in found if not case_id.endswith(ASIDE_SUFFIX)}

    def read(self, case_id: str) -> Recording | None:
        """Raises Damaged if there are files, but they are no evidence."""
        snapshot = self._bytes(snapshot_path(case_id))
        if snapshot is None:
            return None
        name = tape_path(case_id)
        tape = self._bytes(name)
        try:
            recording = decode(snapshot, tape)
        except Damaged:
            newer = self._bytes(name + _PENDING) if self._awaits_its_tape(case_id) else None
            if (snapshot, tape) != (self._bytes(snapshot_path(case_id)), self._bytes(name)):
                return self.read(case_id)  # a recording has replaced them in the meantime
            if newer is None:
                raise
            recording = decode(snapshot, newer)
        if recording.id != case_id:
            raise Damaged(f"it was recorded for {recording.id}")
        return recording

    def read_if_whole(self, case_id: str) -> Recording | None:
        """For those who can do without it. The case's verdict tells of the damage."""
        try:
            return self.read(case_id)
        except Damaged:
            return None

    def write(self, recording: Recording) -> None:
        snapshot, tape = self._root / snapshot_path(recording.id), self._root / tape_path(recording.id)
        snapshot_bytes, tape_bytes = encode(recording, self.noise)
        if len(tape_bytes) > MAX_BYTES:
            problem = f"{tape_path(recording.id)} would be past the limit of {MAX_BYTES:,} bytes"
            raise HarnessError(f"{problem}. Earlier trials are whole. Ask for fewer trials.")
        try:
            snapshot.parent.mkdir(parents=True, exist_ok=True)
            self._settle(recording.id)
            write_durably(_pending(snapshot), snapshot_bytes)
            write_durably(_pending(tape), tape_bytes)
            _pending(snapshot).replace(snapshot)
            _pending(tape).replace(tape)
        except OSError as error:
            with suppress(OSError):
                self._settle(recording.id)
            problem = f"couldn't write {snapshot_path(recording.id)}: {error.strerror}"
            raise HarnessError(f"{problem}. Earlier snapshots are whole.") from error

    def holds(self, case_id: str) -> bool:
        """Other tools keep files in snapshots/ too."""
        return any(_is_ours(self._root / name) for name in (snapshot_path(case_id), tape_path(case_id)))

    def remove(self, case_id: str) -> None:
        """If one file of the pair is ours, so is the other, however damaged. Trials that were set aside go too."""
        if not case_id.endswith(ASIDE_SUFFIX):
            self.remove(case_id + ASIDE_SUFFIX)
        for name in (snapshot_path(case_id), tape_path(case_id)) if self.holds(case_id) else ():
            (self._root / name).unlink(missing_ok=True)
            _pending(self._root / name).unlink(missing_ok=True)
        for folder in Path(case_id).parents[:-1]:
            with suppress(OSError):
                (self._root / SNAPSHOTS_FOLDER / folder).rmdir()

    def locked(self) -> AbstractContextManager[None]:
        """Keep a second command from paying for the same runs."""
        return locked_folder(self._root, if_taken="another command is recording this toolkit. Wait for it to end.")

    def _awaits_its_tape(self, case_id: str) -> bool:
        snapshot, tape = self._root / snapshot_path(case_id), self._root / tape_path(case_id)
        return _pending(tape).exists() and not _pending(snapshot).exists()

    def _settle(self, case_id: str) -> None:
        """Finish or undo a write that was cut short."""
        snapshot, tape = self._root / snapshot_path(case_id), self._root / tape_path(case_id)
        if self._awaits_its_tape(case_id):
            _pending(tape).replace(tape)
        _pending(tape).unlink(missing_ok=True)
        _pending(snapshot).unlink(missing_ok=True)

    def _bytes(self, name: str) -> bytes | None:
        path = os.path.join(self._root, name)
        try:
            if (not os.path.isfile(path) and os.path.lexists(path)) or os.path.getsize(path) > MAX_BYTES:
                raise Damaged(f"{name} is not a file of at most {MAX_BYTES:,} bytes")
            with open(path, "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Damaged(f"{name} can't be read ({error.strerror})") from error


def _is_ours(path: Path) -> bool:
    """By the keys at its top, which a merge conflict within the file leaves as they were."""
    keys = {"format", "checksum", "trials"} if path.name.endswith(TAPE_SUFFIX) else _SNAPSHOT_KEYS
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return False
    data = read_text(path, "replace").encode()
    try:
        return keys <= msgspec.json.decode(data, type=dict[str, msgspec.Raw]).keys()
    except (ValueError, RecursionError):
        return has_conflict(data) and all(f'"{key}":'.encode() in data for key in keys)


def _pending(path: Path) -> Path:
    return path.with_name(path.name + _PENDING)
