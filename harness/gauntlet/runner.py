"""Runs cases on a live model, within one budget. It needs the `record` extra."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.console import Progress
from harness.errors import HarnessError
from harness.evidence.snapshot import Code
from harness.gauntlet.ledger import Halt, Paid, Unbuildable, paid_for
from harness.model.batch import Batch, Budget, Stopped
from harness.model.credentials import find_credential
from harness.record.models import LiveModel
from harness.record.observers.area import Area
from harness.record.recorder import Recorder
from harness.record.rig import Job
from harness.spec.config import SandboxName
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run
from harness.verify.project import Project
from harness.world.layout import Layout

MAX_KEPT_BYTES = 30_000_000


@dataclass(frozen=True)
class RunOptions:
    """The options that every command which spends has."""

    jobs: int = 1
    model: str | None = None
    budget: float | None = None
    sandbox: SandboxName = "auto"


class Runner:
    def __init__(self, project: Project, means: RunOptions, progress: Progress) -> None:
        """Fails at once if there is no credential, runtime or sandbox, or too small a budget."""
        self.means, self.progress = means, progress
        self.budget = Budget(project.toolkit.config.record.run_budget, means.budget)
        self.budget.require_one_run()
        self._credential = find_credential()
        self._batch = Batch(means.jobs, progress, self.budget)
        with Recorder(project, sandbox=means.sandbox):
            pass

    @property
    def refusal(self) -> str | None:
        return self._batch.refusal

    async def run(
        self, project: Project, case: Case, label: str, *, signs: Sequence[str] = (), keep_files: bool = False
    ) -> Paid:
        model, files = LiveModel(self._credential, signs), dict[str, bytes | None]()
        job = Job(case, model, self.means.model, (lambda world: files.update(_files(world))) if keep_files else None)
        try:
            async with self._batch.slot(label, paid=True) as slot:
                with Recorder(project, sandbox=self.means.sandbox) as recorder:
                    try:
                        recorder.prepare(job)
                    except HarnessError as error:
                        raise Unbuildable(str(error)) from error
                    recording = await recorder.run(job, slot.cap)
                self._batch.refusal = self.refusal or model.refusal
                run = recording.runs[0]
                result = assess_run(project, case, run)
                # The run that edits a skill isn't on trial: its stray file mustn't make an outage count as an attempt.
                is_guilty = bool(result.violations) and not keep_files
                slot.summary = result.summary if is_guilty or run.outcome.problems else "finished"
                slot.cost, slot.details = run.tape.cost_usd, run.tape.errors
        except Stopped as why:
            raise Halt(str(why)) from None
        if not is_guilty and (outage := run.outcome.problem(Code.API_ERROR)):
            raise Halt(self.refusal or outage)  # it says nothing of the skill, so it must not stand as a result
        return paid_for(recording, sorted(model.seen), files)


def _files(world: Layout) -> dict[str, bytes | None]:
    area = Area(world.repo, world.repo, without={".git"})
    files: dict[str, bytes | None] = {}
    room = MAX_KEPT_BYTES
    for path, stamp in sorted(area.now.items(), key=lambda item: item[1].size):
        if not stamp.is_folder:
            room -= stamp.size
            name = path.encode("utf-8", "replace").decode()
            files[name] = area.read(path) if stamp.is_file and room >= 0 and name == path else None
    return files
