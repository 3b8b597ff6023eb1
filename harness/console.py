"""Prints text, tables, progress and questions for a terminal. Reports go to stdout, and all else to stderr."""

import mmap
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from io import TextIOWrapper
from types import ModuleType
from typing import Protocol, TextIO

import typer
from rich.console import Console
from rich.live import Live
from rich.progress import Progress as Bar
from rich.spinner import Spinner
from rich.text import Text

from harness.errors import HarnessError
from harness.model.batch import Budget

# Control characters other than tab and newline, marks that reorder text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}


def style(text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """typer and rich have this too, but importing either would slow each `check`."""
    codes = (_COLOURS[fg] if fg else 0, 1 if bold else 0, 2 if dim else 0)
    return "".join(f"\x1b[{code}m" for code in codes if code) + f"{text}\x1b[0m"


def unstyled(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def formats_in(module: ModuleType) -> object:
    """The choices of `--format`."""
    return StrEnum("Format", list(module.FORMATS))


def show_in(module: ModuleType, format_name: str, result: object) -> None:
    show(module.FORMATS[format_name](result))


def redirect_as_utf8() -> None:
    """Windows gives a pipe or a file an old code page, in which a report would be no valid JSON or Markdown."""
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8")


def show(report: str) -> None:
    _write(report, sys.stdout)


def note(text: str) -> None:
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO | None) -> None:
    if stream is None:
        return  # it was closed before we started
    encoding = getattr(stream, "encoding", None) or "utf-8"  # a caller can redirect it to anything with `write`
    text = text if getattr(stream, "isatty", bool)() and not os.environ.get("NO_COLOR") else unstyled(text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns that are never wrapped or cut, so that they can be piped and searched."""
    from rich.cells import cell_len, set_cell_size

    cells = [list(header), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)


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


_agreed_hosts: set[str] = set()


class Reaching(Protocol):
    @property
    def hosts(self) -> set[str]: ...


def confirm_spending(most: float, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise HarnessError(f"this can spend up to ${most:.2f}, and there is no terminal to ask in. Pass --yes.")
    if not typer.confirm(f"Spend up to ${most:.2f}?", err=True):
        raise HarnessError("nothing was spent, as you declined")


def confirm_removal(uncommitted: Sequence[str], *, yes: bool) -> None:
    if yes or not uncommitted:
        return
    note("\n  ".join(["These aren't committed, so git can't bring them back:", *map(one_line, uncommitted)]))
    if not sys.stdin.isatty():
        raise HarnessError("nothing was removed, as there is no terminal to ask in. Commit them, or pass --yes.")
    if not typer.confirm(f"Remove {plural(len(uncommitted), 'file')} for good?", err=True):
        raise HarnessError("nothing was removed, as you declined")


def confirm_hosts(cases: Iterable[Reaching], *, yes: bool) -> None:
    """Names the hosts, and asks about each only once."""
    if not (new := sorted({host for case in cases for host in case.hosts} - _agreed_hosts)):
        return
    note(f"These cases read from the real network: {', '.join(new)}")
    if not yes and not sys.stdin.isatty():
        raise HarnessError(f"this would reach {', '.join(new)}, and there is no terminal to ask in. Pass --yes.")
    if not yes and not typer.confirm("Reach these hosts?", err=True):
        raise HarnessError("no host was reached, as you declined")
    _agreed_hosts.update(new)
