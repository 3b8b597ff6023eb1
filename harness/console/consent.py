"""The one way to ask before spending, removing evidence, or reaching a real host."""

import sys
from collections.abc import Iterable, Sequence
from typing import Protocol

import typer

from harness.console.output import note
from harness.console.text import one_line, plural
from harness.errors import HarnessError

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
