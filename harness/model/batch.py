"""Runs paid or free work in parallel, within a budget, and shows its progress."""

import asyncio
import math
import signal
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from harness.console import Progress
from harness.errors import HarnessError

T = TypeVar("T")
BUDGET_SPENT = "the budget ran out"
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Budget:
    """Each paid item reserves its whole cap before it starts, so parallel ones can't overspend together."""

    def __init__(self, per_item: float, total: float | None = None) -> None:
        self.per_item, self.total = per_item, total
        self.spent = 0.0
        self.is_exact = True
        """False once an item of unknown cost has been counted in full."""
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    def most(self, items: int) -> float:
        return min(items * self.per_item, math.inf if self.total is None else self.total)

    def require_one_run(self) -> None:
        if not self._covers(self.per_item):
            raise HarnessError(
                f"a budget of ${self.total:g} is less than the ${self.per_item:g} that one run may cost, so nothing "
                "was spent. Raise it, or lower `record.run_budget` in harness.yaml."
            )

    async def reserve(self, cap: float | None = None) -> float | None:
        """Sets aside `cap`, or else that of an item. None if less is left, once the items in flight have ended."""
        cap = self.per_item if cap is None else cap
        while self._reserved and not self._covers(cap):
            self._settled.clear()
            await self._settled.wait()
        if not self._covers(cap):
            return None
        self._reserved.append(cap)
        return cap

    def settle(self, cap: float, cost: float | None) -> None:
        self._reserved.remove(cap)
        self.spent += cap if cost is None else cost
        self.is_exact &= cost is not None
        self._settled.set()

    def _covers(self, cap: float) -> bool:
        return self.total is None or round(self.total - self.spent - sum(self._reserved) - cap, 9) >= 0


class Stopped(Exception):
    """A paid item never started. The message says why."""


@dataclass
class Slot:
    """One item's turn in a batch. The item fills in how it went."""

    cap: float | None = None
    """What a paid item may spend."""
    cost: float | None = None
    """While it is unknown, the whole cap counts."""
    summary: str = ""
    details: Sequence[str] = ()


class Batch:
    """Lets `jobs` items run at once."""

    def __init__(self, jobs: int, progress: Progress | None = None, budget: Budget | None = None) -> None:
        self.progress, self.budget = progress or Progress(quiet=True), budget or Budget(0)
        self.refusal: str | None = None
        """Why no further paid item can succeed. Set it, and none starts."""
        self._slots = asyncio.Semaphore(jobs)

    @asynccontextmanager
    async def slot(self, label: str, *, paid: bool = False, after: asyncio.Event | None = None) -> AsyncIterator[Slot]:
        """Waits for a free slot, and reserves a paid item's cap. Raises Stopped if that item can't start.

        `after` is waited for within the slot, so that the item keeps its place in the order."""
        async with self._slots:
            if after:
                await after.wait()
            slot = Slot(await self.budget.reserve() if paid else None)
            try:
                if paid and (self.refusal or slot.cap is None):
                    slot.cost = 0.0
                    raise Stopped(self.refusal or BUDGET_SPENT)
                with self.progress.running(label):
                    yield slot
            finally:
                if slot.cap is not None:
                    self.budget.settle(slot.cap, slot.cost)
            self.progress.finished(label, slot.summary, slot.cost or 0.0, slot.details)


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
        for number in _SIGNALS:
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
