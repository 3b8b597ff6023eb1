"""`harness audit`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills, TextOrJson, Top


@listed(Task.GRADE, 1, "harness audit", "harness audit --observations --skill review")
def audit(
    root: Root = Path(),
    skills: Skills = None,
    observations: Annotated[
        bool, typer.Option("--observations", help="Add notes on agents, briefs, overlaps and reliance on Claude Code.")
    ] = False,
    top: Top = 5,
    output: TextOrJson = "text",
) -> None:
    """Show what tests each skill and agent has, and which gaps to close first. Runs and writes nothing."""
    from harness.commands.audit import run

    raise typer.Exit(run(root, skills, observations=observations, top=top, output=output))
