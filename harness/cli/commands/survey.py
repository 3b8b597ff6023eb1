"""`harness survey`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills, Transcripts
from harness.console import formats_in
from harness.formats import survey as formats

if TYPE_CHECKING:
    Format = str
else:
    Format = formats_in(formats)


@listed(
    Task.VERIFY,
    0,
    "harness survey  # every run that Claude Code has kept",
    "harness survey --skill review --since 2026-03-01",
    "harness survey --format markdown > survey.md",
)
def survey(
    root: Root = Path(),
    places: Transcripts = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Only runs from this day on, in UTC.")
    ] = None,
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
) -> None:
    """Judge the runs in your own Claude Code transcripts. Only reads, sends nothing, and needs no key."""
    from harness.commands.survey import run

    raise typer.Exit(run(root, places or (), since.date() if since else None, skills, output))
