"""Pays for runs and keeps them, so that work can start over after a kill and pay for none twice."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, field

from harness import storage
from harness.console import Progress
from harness.errors import HarnessError
from harness.evidence.migrate import read_joined
from harness.evidence.snapshot import Code, Recording, Run
from harness.model.batch import Batch, Budget, Stopped
from harness.record import require_recording
from harness.spec.config import SandboxName
from harness.toolkit.casebook import Case
from harness.verify.project import Project
from harness.verify.trial import assess_run

FORMAT = 2
BENCH = "bench"
"""The fixture of the runs that diagnose or edit a skill."""
_REMEDY = "Remove it, and that one run is made again."


class Halt(Exception):
    """No evidence can be had for now, through no fault of the skill. The message says why."""


class Unbuildable(Halt):
    """The case's repository can't be built."""


class PaidRun(Struct, frozen=True):
    format: int
    recording: Recording
    seen: tuple[str, ...] = ()
    """The signs that the model was sent."""
    files: dict[str, bytes | None] = field(default_factory=dict)
    """The repository as the run left it, if that was asked for. None is for what isn't a plain file."""

    @property
    def run(self) -> Run:
        return self.recording.runs[0]


class _Earlier(PaidRun, frozen=True):
    recording: dict[str, Any]  # type: ignore[assignment]


class Runner(Batch):
    """Runs cases on a live model, within one budget. It is a context manager, and needs the `record` extra."""

    def __init__(
        self,
        project: Project,
        *,
        jobs: int = 1,
        model: str | None = None,
        budget: float | None = None,
        sandbox: SandboxName = "auto",
        progress: Progress | None = None,
    ) -> None:
        require_recording()
        from harness.model.credentials import find_credential
        from harness.record.recorder import Recorder

        super().__init__(jobs, progress, Budget(project.toolkit.config.record.run_budget, budget))
        self.budget.require_one_run()
        self.jobs, self.sandbox, self._model = jobs, sandbox, model
        self._credential, self._recorder = find_credential(), Recorder(project, sandbox=sandbox)

    def __enter__(self) -> Self:
        self._recorder.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._recorder.__exit__()

    async def run(
        self,
        project: Project,
        case: Case,
        label: str,
        *,
        signs: Sequence[str] = (),
        keep_files: bool = False,
        summary: Callable[[PaidRun], str] | None = None,
    ) -> PaidRun:
        """Raises Halt. `summary` gives the line of progress, where it takes the signs to judge the run."""
        from harness.record.models import LiveModel
        from harness.record.recorder import files_of
        from harness.record.rig import Job

        model, files = LiveModel(self._credential, signs), dict[str, bytes | None]()
        job = Job(case, model, self._model, (lambda world: files.update(files_of(world))) if keep_files else None)
        try:
            async with self.slot(label, paid=True) as slot:
                slot.cost = 0.0  # until the run begins
                with self._recorder.apart(project) as recorder:
                    try:
                        recorder.prepare(job)
                    except HarnessError as error:
                        raise Unbuildable(str(error)) from error
                    slot.cost = None
                    recording = await recorder.run(job, slot.cap)
                self.refusal, run = self.refusal or model.refusal, recording.runs[0]
                slot.cost, slot.details = run.tape.cost_usd, run.tape.errors
                result = assess_run(project, case, run)
                # The run that edits a skill isn't on trial: its stray file mustn't make an outage count as an attempt.
                is_guilty = bool(result.violations) and not keep_files
                paid = paid_for(recording, sorted(model.seen), files)
                is_bench = case.spec.fixture == BENCH and not run.outcome.problems
                slot.summary = summary(paid) if summary else "finished" if is_bench else result.summary
        except Stopped as why:
            raise Halt(str(why)) from None
        if not is_guilty and (outage := run.outcome.problem(Code.API_ERROR)):
            raise Halt(self.refusal or outage)  # it says nothing of the skill, so it must not stand as a result
        return paid


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def once(self, key: str, pay: Callable[[], Awaitable[PaidRun]]) -> PaidRun:
        if not (paid := self.get(key)):
            paid = await pay()
            storage.write(self._folder / f"{key}.json", paid)
        return paid

    def get(self, key: str) -> PaidRun | None:
        return _read(self._folder / f"{key}.json")

    def forget(self, key: str) -> None:
        (self._folder / f"{key}.json").unlink(missing_ok=True)

    def verify(self) -> None:
        """So that damage shows before anything is spent."""
        for path in self._folder.glob("*.json"):
            _read(path)


def paid_for(recording: Recording, seen: Sequence[str] = (), files: dict[str, bytes | None] | None = None) -> PaidRun:
    return PaidRun(FORMAT, recording, tuple(seen), files or {})


def _read(path: Path) -> PaidRun | None:
    stored = storage.read(path, _Earlier, newest=FORMAT, remedy=_REMEDY)
    if stored is None or stored.format == FORMAT:
        return storage.read(path, PaidRun, newest=FORMAT, remedy=_REMEDY)
    try:
        return paid_for(read_joined(stored.recording), stored.seen, stored.files)
    except ValueError as error:
        raise storage.Damaged(f"{storage.label_of(path)} can't be read ({error}). {_REMEDY}") from error
