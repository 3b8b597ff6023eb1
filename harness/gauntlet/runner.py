"""Runs cases on a live model, within one budget. It needs the `record` extra."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

from harness.console import Progress
from harness.errors import HarnessError
from harness.evidence.snapshot import Code
from harness.gauntlet.ledger import Halt, Paid, Unbuildable, paid_for
from harness.model.batch import Budget
from harness.model.credentials import Credential, find_credential
from harness.model.wire import Reply
from harness.record.batch import Batch
from harness.record.models import LiveModel, ModelRequest
from harness.record.observers.area import Area
from harness.record.recorder import Job, Recorder
from harness.spec.config import SandboxName
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run
from harness.verify.project import Project
from harness.world.layout import Layout

MAX_KEPT_BYTES = 30_000_000
_BUDGET_SPENT = "the budget ran out"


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
        self._refusal: str | None = None
        self._is_spent = False
        self._slots = asyncio.Semaphore(means.jobs)
        with Recorder(project, sandbox=means.sandbox):
            pass

    @property
    def refusal(self) -> str | None:
        return self._refusal

    async def run(
        self, project: Project, case: Case, label: str, *, signs: Sequence[str] = (), keep_files: bool = False
    ) -> Paid:
        model, files = _Watched(self._credential, signs), dict[str, bytes | None]()
        job = Job(case, model, self.means.model, (lambda world: files.update(_files(world))) if keep_files else None)
        async with self._slots:
            if self._refusal or self._is_spent:
                raise Halt(self.refusal or _BUDGET_SPENT)
            with Recorder(project, sandbox=self.means.sandbox) as recorder:
                try:
                    recorder.prepare(job)
                except HarnessError as error:
                    raise Unbuildable(str(error)) from error
                recording = await Batch(recorder, self.budget).run(job, lambda: self.progress.started(label))
            self._refusal = self._refusal or model.refusal
        if recording is None:
            self._is_spent = True
            raise Halt(_BUDGET_SPENT)
        run = recording.runs[0]
        result = assess_run(project, case, run)
        # The run that edits a skill isn't on trial: its own stray file mustn't make an outage count as an attempt.
        is_guilty = bool(result.violations) and not keep_files
        summary = result.summary if is_guilty or run.outcome.problems else "finished"
        self.progress.finished(label, summary, recording.cost_usd, run.tape.errors)
        if not is_guilty and (outage := run.outcome.problem(Code.API_ERROR)):
            raise Halt(self.refusal or outage)  # it says nothing of the skill, so it must not stand as a result
        return paid_for(recording, sorted(model.seen), files)


class _Watched(LiveModel):
    """Notes which signs the model is sent. The tape wouldn't do: it has only excerpts, and no shell lines."""

    def __init__(self, credential: Credential, signs: Sequence[str]) -> None:
        super().__init__(credential)
        self._spellings = {sign: json.dumps(sign, ensure_ascii=False)[1:-1].encode() for sign in signs}
        self.seen: set[str] = set()

    async def answer(self, request: ModelRequest) -> Reply:
        self.seen.update(sign for sign, spelling in self._spellings.items() if spelling in request.body)
        return await super().answer(request)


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
