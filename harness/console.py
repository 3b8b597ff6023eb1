"""Prints text, tables, progress and questions for a terminal. Reports go to stdout, and all else to stderr.

rich is imported where it is used, as `check` and `assert` mostly do without it.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Protocol, TextIO

import msgspec
import typer

from harness.errors import HarnessError

# Control characters other than tab and newline, marks that reorder text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[str]) -> str:
    """Gives "a, b and c". A comma precedes the last "and" if the item before it is itself a list."""
    *others, last = list(items) or [""]
    comma = "," * any(mark in item for item in others[-1:] for mark in (", ", " and ", " or "))
    return f"{', '.join(others)}{comma} and {last}" if others else last


def as_json(report: object, **more: object) -> str:
    """Gives JSON in ASCII, which any terminal takes, and which a file name that isn't text can't break."""
    data = msgspec.to_builtins(report)
    return json.dumps(data | msgspec.to_builtins(more) if more else data, indent=2)


def inline_json(value: object) -> str:
    """Gives JSON on one line, for a message or a flow list of YAML."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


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
    text = text if getattr(stream, "isatty", bool)() and not os.environ.get("NO_COLOR") else _STYLE.sub("", text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns that are never wrapped or cut, so that they can be piped and searched."""
    from rich.cells import cell_len, set_cell_size

    cells = [list(header), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)


class Spending(Protocol):
    @property
    def spent(self) -> float: ...


class Progress:
    """Prints a line for each item that ends, and in a terminal a spinner with those that are running."""

    def __init__(self, *, quiet: bool = False) -> None:
        from rich.console import Console
        from rich.spinner import Spinner

        self._console = Console(stderr=True, quiet=quiet, soft_wrap=True, markup=False, emoji=False, highlight=False)
        self._spinner = Spinner("dots")
        self._running: list[str] = []
        self._done = self._total = 0
        self._budget: Spending | None = None

    @contextmanager
    def showing(self, total: int, budget: Spending | None = None) -> Iterator[None]:
        """`budget` is None for work that is free."""
        from rich.live import Live

        self._done, self._total, self._budget = 0, total, budget
        if not sys.stderr.isatty():
            yield
            return
        with Live(self._spinner, console=self._console, transient=True, redirect_stdout=False):
            yield

    @contextmanager
    def running(self, label: str) -> Iterator[None]:
        self._running.append(label)
        self._update()
        try:
            yield
        finally:
            self._running.remove(label)

    def finished(self, label: str, summary: str, cost: float = 0.0, details: Sequence[str] = ()) -> None:
        self._done += 1
        money = f" (${cost:.2f}; ${self._budget.spent:.2f} in all)" if self._budget else ""
        for line in (f"[{self._done}/{self._total}] {label}: {summary}{money}", *(f"    {d}" for d in details)):
            self._console.print(one_line(line))
        self._update()

    def _update(self) -> None:
        from rich.text import Text

        money = f", ${self._budget.spent:.2f}" if self._budget else ""
        self._spinner.update(text=Text(one_line(f"{self._done}/{self._total}{money}: {', '.join(self._running)}")))


_agreed_hosts: set[str] = set()


class Reaching(Protocol):
    @property
    def hosts(self) -> set[str]: ...


def confirm_spending(most: float, *, yes: bool) -> None:
    if not yes:
        unasked = f"this can spend up to ${most:.2f}, and there is no terminal to ask in. Pass --yes."
        _confirm(f"Spend up to ${most:.2f}?", unasked, declined="nothing was spent")


def confirm_removal(uncommitted: Sequence[str], *, yes: bool) -> None:
    if yes or not uncommitted:
        return
    note("\n  ".join(["These aren't committed, so git can't bring them back:", *map(one_line, uncommitted)]))
    unasked = "nothing was removed, as there is no terminal to ask in. Commit them, or pass --yes."
    _confirm(f"Remove {plural(len(uncommitted), 'file')} for good?", unasked, declined="nothing was removed")


def confirm_hosts(cases: Iterable[Reaching], *, yes: bool) -> None:
    """Names the hosts, and asks about each only once."""
    if not (new := sorted({host for case in cases for host in case.hosts} - _agreed_hosts)):
        return
    note(f"These cases read from the real network: {', '.join(new)}")
    if not yes:
        unasked = f"this would reach {', '.join(new)}, and there is no terminal to ask in. Pass --yes."
        _confirm("Reach these hosts?", unasked, declined="no host was reached")
    _agreed_hosts.update(new)


def _confirm(question: str, unasked: str, *, declined: str) -> None:
    if not sys.stdin.isatty():
        raise HarnessError(unasked)
    if not typer.confirm(question, err=True):
        raise HarnessError(f"{declined}, as you declined")
