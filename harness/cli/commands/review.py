"""`harness review`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills, Transcripts


@listed(
    Task.REVIEW,
    10,
    "harness review",
    "harness review --base origin/main",
    "harness review --survey  # also what went wrong in your real runs",
    "harness review --run review/default  # file a defect against one run",
)
def review(
    root: Root = Path(),
    skills: Skills = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="HEAD", help="The branch, tag or commit to compare with.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Also go through what you have answered.")] = False,
    survey: Annotated[bool, typer.Option("--survey", help="Also go through what `harness survey` finds.")] = False,
    places: Transcripts = None,
    only: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="Only this run: SKILL/CASE, SKILL/CASE:TRIAL, or a survey's entry."),
    ] = None,
) -> None:
    """Go through changes, defects and each case's expected outcomes. Runs nothing, and needs no key."""
    from harness.commands.review import run

    raise typer.Exit(run(root, skills, base, again=again, places=places or (() if survey else None), only=only))
