"""Carries out a plan: runs its trials, and stores each case as soon as it is done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.console.progress import Progress
from harness.evidence.snapshot import Recording
from harness.evidence.store import snapshot_path
from harness.record.batch import Batch, gather, run_to_end
from harness.record.models.credentials import find_credential
from harness.record.models.live import LiveModel
from harness.record.recorder import Job, Recorder
from harness.record.world.keeping import keep_repository
from harness.record.world.layout import Layout
from harness.spending import Budget
from harness.storage import require_writable
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor
from harness.verify.planning.merge import joined, to_store
from harness.verify.planning.plan import Item, Plan, Request


@dataclass
class Recorded:
    cost_usd: float = 0.0
    cost_is_exact: bool = True
    stored: list[str] = field(default_factory=list)
    not_stored: list[str] = field(default_factory=list)
    """Cases whose inconclusive runs left the earlier snapshot in place."""
    not_run: list[str] = field(default_factory=list)
    """Cases with a trial that never started."""
    refusal: str | None = None
    worlds: list[tuple[str, Path]] = field(default_factory=list)
    """The repository that each run left, by its case, under `--keep-world`."""


def carry_out(
    assessor: Assessor, plan: Plan, request: Request, progress: Progress, confirm: Callable[[], None] | None = None
) -> Recorded:
    """`confirm` is called once all is known to be in order, and before anything is spent."""
    live = None if request.scripted else LiveModel(find_credential("harness record --scripted"))
    budget = Budget(plan.run_budget, request.budget)
    recorded = Recorded()

    def job_of(case: Case) -> Job:
        def keep(world: Layout) -> None:
            recorded.worlds.append((case.id, keep_repository(world, case.id)))

        return Job(case, live or case.spec.script, request.model, keep if request.keep_world else None)

    jobs = [job_of(item.case) for item in plan.items]
    with Recorder(assessor, sandbox=request.sandbox) as recorder:
        for job in jobs:
            require_writable(assessor.toolkit.root, snapshot_path(job.case.id))
            recorder.prepare(job)
        if confirm:
            confirm()
        batch = Batch(recorder, budget, request.jobs)
        with progress.showing(plan.runs, budget if live else None):
            cases = (
                _record(batch, item, job, request, progress, recorded)
                for item, job in zip(plan.items, jobs, strict=True)
            )
            run_to_end(gather(cases))
    recorded.cost_usd, recorded.cost_is_exact = budget.spent, budget.is_exact
    recorded.refusal = live.refusal if live else None
    return recorded


async def _record(batch: Batch, item: Item, job: Job, request: Request, progress: Progress, recorded: Recorded) -> None:
    assessor, case = batch.recorder.assessor, item.case
    finished: dict[int, Recording] = {}

    async def trial(number: int) -> None:
        label = case.id if item.trials == 1 else f"{case.id} (trial {number})"
        if recording := await batch.run(job, lambda: progress.started(label)):
            finished[number] = recording
            result = assessor.assess_run(case, recording.runs[0])
            progress.finished(label, result.summary, recording.cost_usd, recording.runs[0].tape.errors)

    try:
        await gather(trial(number) for number in range(1, item.trials + 1))
    finally:
        # Trials that were paid for are kept, even when the others were interrupted.
        if len(finished) < item.trials:
            recorded.not_run.append(case.id)
        if finished:
            new = joined([finished[number] for number in sorted(finished)])
            if recording := to_store(assessor, case, new, forget=request.forget):
                assessor.store.write(recording)
            (recorded.stored if recording else recorded.not_stored).append(case.id)
