"""The snapshots/ folder."""

import codecs
import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.evidence import codec
from harness.evidence.codec import Damaged
from harness.evidence.snapshot import Recording
from harness.evidence.steady import Noise
from harness.storage import has_conflict, locked_folder, write_durably

SNAPSHOTS_FOLDER = "snapshots"
TAPE_SUFFIX = ".tape.json"
MAX_BYTES = 100_000_000
_SNAPSHOT_KEYS = {"format", "skill", "case", "source", "inputs", "trials"}
_PENDING = ".pending"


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
        return found

    def read(self, case_id: str) -> Recording | None:
        """Raises Damaged if there are files, but they are no evidence."""
        snapshot = self._bytes(snapshot_path(case_id))
        if snapshot is None:
            return None
        name = tape_path(case_id)
        tape = self._bytes(name)
        try:
            recording = codec.decode(snapshot, tape)
        except Damaged:
            newer = self._bytes(name + _PENDING) if self._awaits_its_tape(case_id) else None
            if (snapshot, tape) != (self._bytes(snapshot_path(case_id)), self._bytes(name)):
                return self.read(case_id)  # a recording has replaced them in the meantime
            if newer is None:
                raise
            recording = codec.decode(snapshot, newer)
        if recording.id != case_id:
            raise Damaged(f"it was recorded for {recording.id}")
        return recording

    def write(self, recording: Recording) -> None:
        snapshot, tape = self._root / snapshot_path(recording.id), self._root / tape_path(recording.id)
        snapshot_bytes, tape_bytes = codec.encode(recording, self.noise)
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
        """If one file of the pair is ours, so is the other, however damaged."""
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
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return keys <= msgspec.json.decode(data, type=dict[str, msgspec.Raw]).keys()
    except (ValueError, RecursionError):
        return has_conflict(data) and all(f'"{key}":'.encode() in data for key in keys)


def _pending(path: Path) -> Path:
    return path.with_name(path.name + _PENDING)
