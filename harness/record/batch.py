"""Runs many jobs in parallel, within a budget."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from harness.console import Progress
from harness.evidence.snapshot import Recording
from harness.model.batch import Budget
from harness.record.models import LiveModel
from harness.record.recorder import Job, Recorder
from harness.spec.config import SandboxName
from harness.verify.project import Project

T = TypeVar("T")


class Batch:
    def __init__(self, recorder: Recorder, budget: Budget, jobs: int = 1) -> None:
        self.recorder, self.budget = recorder, budget
        self._slots = asyncio.Semaphore(jobs)

    async def run(self, job: Job, on_start: Callable[[], None] | None = None) -> Recording | None:
        """None if the job never started, because the budget is spent or the credential was refused."""
        live = job.turns if isinstance(job.turns, LiveModel) else None
        async with self._slots:
            cap = await self.budget.reserve() if live else 0.0
            if cap is None:
                return None
            cost: float | None = 0.0
            try:
                if live and live.refused:
                    return None
                if on_start:
                    on_start()
                cost = None
                recording = await self.recorder.run(job, cap or None)
                cost = recording.runs[0].tape.cost_usd
                return recording
            finally:
                if live:
                    self.budget.settle(cap, cost)


def run_scripts(
    project: Project, work: Sequence[Job], *, jobs: int, sandbox: SandboxName, progress: Progress
) -> list[Recording]:
    """Plays scripts or tapes, which is free, and stores nothing. The recordings are in the order of the jobs."""

    async def play(job: Job) -> Recording:
        async with slots:
            progress.started(job.case.id)
            recording = await recorder.run(job)
            progress.finished(job.case.id, "; ".join(recording.runs[0].outcome.problems) or "played")
            return recording

    slots = asyncio.Semaphore(jobs)
    with Recorder(project, sandbox=sandbox) as recorder, progress.showing(len(work)):
        return run_to_end(gather(map(play, work)))


async def gather(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Runs all at once. The first error ends the others, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(item) for item in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def run_to_end(work: Awaitable[T]) -> T:
    """Ctrl-C, SIGTERM and a closed terminal all cancel the work, let it clean up, and raise KeyboardInterrupt."""

    async def main() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with suppress(RuntimeError):  # only the main thread can handle signals
                asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        return await task

    try:
        if asyncio._get_running_loop() is None:
            return asyncio.run(main())
        # A notebook or an async caller has a loop running in this thread, and a thread can have only one.
        with ThreadPoolExecutor(1) as beside:
            return beside.submit(asyncio.run, main()).result()
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
