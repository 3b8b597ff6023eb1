"""`harness explain`."""

from typing import Annotated

import typer

from harness.cli._options import Task, listed
from harness.console import show
from harness.formats.explanation import explained, listing


@listed(Task.START, 8, "harness explain", "harness explain unknown-agent", "harness explain lost-work")
def explain(
    name: Annotated[str | None, typer.Argument(help="A rule or a contract. Without one, all are listed.")] = None,
) -> None:
    """Say what a rule or contract means, and how to meet it."""
    show(explained(name) if name else listing())
