"""The clock that a run's `timeout` is held against."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class RunClock:
    """It stands still while the harness holds the run up, as that time isn't the skill's."""

    def __init__(self) -> None:
        self._lock, self._pauses = Lock(), 0
        self._paused_at = self._paused_for = 0.0

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.monotonic()) - self._paused_for

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses can overlap, from any thread."""
        with self._lock:
            self._paused_at = self._paused_at if self._pauses else time.monotonic()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                self._paused_for += 0 if self._pauses else time.monotonic() - self._paused_at

    async def wait(self, task: asyncio.Future[Any], seconds: float) -> bool:
        """Whether the task ended in time."""
        deadline = self.now() + seconds
        while not task.done() and (left := deadline - self.now()) > 0:
            await asyncio.wait([task], timeout=max(left, 0.01))
        return task.done()
