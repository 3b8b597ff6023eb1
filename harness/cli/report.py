"""`harness report`: the verdicts and their evidence as a page."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Skills, Task, Transcripts, listed
from harness.console import note, one_line
from harness.formats.html.page import write_report


@listed(
    Task.VERIFY,
    6,
    "harness report --output report.html",
    "harness report --output report.html --survey  # with real runs",
)
def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="The page to write.")],
    root: Root = Path(),
    skills: Skills = None,
    survey: Annotated[bool, typer.Option("--survey", help="Add the runs in your own Claude Code transcripts.")] = False,
    places: Transcripts = None,
) -> None:
    """Write the verdicts and their evidence as one HTML page. Runs nothing, and needs no key."""
    transcripts = places or (() if survey else None)
    note(one_line(f"Wrote {output}. {write_report(root, output, skills, transcripts)}"))
