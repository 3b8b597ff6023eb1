"""`harness score`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills, TextOrJson, Top


@listed(Task.GRADE, 3, "harness score --mode mechanical", "harness score --ci")
def score(
    root: Root = Path(),
    skills: Skills = None,
    mode: Annotated[
        Literal["mechanical", "full"], typer.Option(help="`full` also reads the stored snapshots and judgements.")
    ] = "full",
    ci: Annotated[bool, typer.Option("--ci", help="Fail if a mechanical score fell. Writes nothing.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the scores, and leave the history alone.")] = False,
    top: Top = 10,
    output: TextOrJson = "text",
) -> None:
    """Score each skill and agent on six axes, and rank what to improve. Calls no model."""
    from harness.commands.score import run

    raise typer.Exit(run(root, skills, mode, ci=ci, dry_run=dry_run, top=top, output=output))
