"""`harness survey`: the verdicts on the runs that Claude Code's own transcripts show."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli._options import Root, Skills, Task, Transcripts, listed
from harness.console import show
from harness.errors import ExitCode
from harness.formats import survey as formats
from harness.survey import surveying
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

Format = Literal[*formats.FORMATS]  # type: ignore[valid-type]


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
) -> ExitCode:
    """Judge the runs in your own Claude Code transcripts. Only reads, sends nothing, and needs no key."""
    day = since.date() if since else None
    result = surveying.survey(Project(load_toolkit(root)), places or (), since=day, skills=skills, interactive=True)
    show(formats.FORMATS[output](result))
    return result.exit_code
