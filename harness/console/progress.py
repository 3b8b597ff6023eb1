"""Progress on stderr: a line for each finished item and, in a terminal, what is running and the cost so far."""

import mmap
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress import Progress as Bar
from rich.spinner import Spinner
from rich.text import Text

from harness.console.text import one_line
from harness.spending import Budget


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, soft_wrap=True)
        self._spinner = Spinner("dots")
        self._running: list[str] = []
        self._done = self._total = 0
        self._budget: Budget | None = None

    @contextmanager
    def showing(self, total: int, budget: Budget | None = None) -> Iterator[None]:
        """`budget` is None for work that is free."""
        self._done, self._total, self._budget = 0, total, budget
        if not sys.stderr.isatty():
            yield
            return
        with Live(self._spinner, console=self._console, transient=True, redirect_stdout=False):
            yield

    def started(self, label: str) -> None:
        self._running.append(label)
        self._update()

    def finished(self, label: str, summary: str, cost: float = 0.0, details: Sequence[str] = ()) -> None:
        self._running.remove(label)
        self._done += 1
        money = f" (${cost:.2f}; ${self._budget.spent:.2f} in all)" if self._budget else ""
        for line in (f"[{self._done}/{self._total}] {label}: {summary}{money}", *(f"    {d}" for d in details)):
            self._console.print(Text(one_line(line)))
        self._update()

    def _update(self) -> None:
        money = f", ${self._budget.spent:.2f}" if self._budget else ""
        self._spinner.update(text=Text(one_line(f"{self._done}/{self._total}{money}: {', '.join(self._running)}")))


@contextmanager
def bar(label: str, total: int, *, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances it, which a forked process may call too. It starts no thread, to allow that."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    owner, done = os.getpid(), memoryview(mmap.mmap(-1, 16)).cast("q")
    with Bar(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as display:
        task = display.add_task(label, total=total)

        def advance(amount: int) -> None:
            before = 100 * sum(done) // total
            done[os.getpid() != owner] += amount
            if os.getpid() == owner and 100 * sum(done) // total > before:
                display.update(task, completed=sum(done), refresh=True)

        yield advance
