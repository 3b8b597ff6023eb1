"""The one way to ask before spending."""

import sys

import typer

from harness.errors import HarnessError


def confirm_spending(most: float, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise HarnessError(f"this can spend up to ${most:.2f}, and there is no terminal to ask in. Pass --yes.")
    if not typer.confirm(f"Spend up to ${most:.2f}?", err=True):
        raise HarnessError("nothing was spent, as you declined")
