"""Runs that were paid for. Work that asks for its runs by key can start over after a kill, and pay for none twice."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct, field, structs

from harness.evidence.migrate import migrated
from harness.evidence.snapshot import Recording, Run
from harness.storage import read_json, require_within, stored_json, write_atomically
from harness.toolkit.casebook import Case
from harness.verify.project import Project

STATE_FOLDER = ".harness"
FORMAT = 1

T = TypeVar("T")


def digest(*values: object) -> str:
    return sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]


def local_folder(root: Path, name: str) -> Path:
    """A folder of state that belongs to one machine, and so keeps itself out of git."""
    folder = require_within(root, f"{STATE_FOLDER}/{name}")
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def read_state(path: Path, shape: type[T], remedy: str) -> T | None:
    return read_json(path, shape, label=label_of(path), newest=FORMAT, remedy=remedy)


def write_state(path: Path, value: object) -> None:
    write_atomically(path, stored_json(value))


def label_of(path: Path) -> str:
    return STATE_FOLDER + path.as_posix().rpartition(STATE_FOLDER)[2]


class Halt(Exception):
    """No evidence can be had for now, through no fault of the skill. The message says why."""


class Unbuildable(Halt):
    """The case's repository can't be built."""


class Paid(Struct, frozen=True):
    format: int
    recording: Recording
    seen: tuple[str, ...] = ()
    """The signs that the model was sent."""
    files: dict[str, bytes | None] = field(default_factory=dict)
    """The repository as the run left it, if that was asked for. None is for what isn't a plain file."""

    @property
    def run(self) -> Run:
        return self.recording.runs[0]


class Runs(Protocol):
    async def run(
        self, project: Project, case: Case, label: str, *, signs: Sequence[str] = (), keep_files: bool = False
    ) -> Paid:
        """Raises Halt."""


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def once(self, key: str, pay: Callable[[], Awaitable[Paid]]) -> Paid:
        if not (paid := self.get(key)):
            paid = await pay()
            write_state(self._folder / f"{key}.json", paid)
        return paid

    def get(self, key: str) -> Paid | None:
        return _read(self._folder / f"{key}.json")

    def forget(self, key: str) -> None:
        (self._folder / f"{key}.json").unlink(missing_ok=True)

    def verify(self) -> None:
        """So that damage shows before anything is spent."""
        for path in self._folder.glob("*.json"):
            _read(path)


def paid_for(recording: Recording, seen: Sequence[str] = (), files: dict[str, bytes | None] | None = None) -> Paid:
    return Paid(FORMAT, recording, tuple(seen), files or {})


def _read(path: Path) -> Paid | None:
    paid = read_state(path, Paid, "Remove it, and that one run is made again.")
    if paid is None or paid.run.outcome.watched:
        return paid
    # It was paid for before runs said what was watched.
    runs = tuple(migrated(run, paid.recording.inputs) for run in paid.recording.runs)
    return structs.replace(paid, recording=replace(paid.recording, runs=runs))
