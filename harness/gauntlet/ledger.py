"""Keeps the runs that were paid for, so that work can start over after a kill and pay for none twice."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field, structs

from harness import storage
from harness.evidence.migrate import migrated
from harness.evidence.snapshot import Recording, Run
from harness.toolkit.casebook import Case
from harness.verify.project import Project

FORMAT = 1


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
            storage.write(self._folder / f"{key}.json", paid)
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
    paid = storage.read(path, Paid, newest=FORMAT, remedy="Remove it, and that one run is made again.")
    if paid is None or paid.run.outcome.watched:
        return paid
    # It was paid for before runs said what was watched.
    runs = tuple(migrated(run, paid.recording.inputs) for run in paid.recording.runs)
    return structs.replace(paid, recording=replace(paid.recording, runs=runs))
