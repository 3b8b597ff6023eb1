"""`harness review`: asks the maintainer about one thing at a time, and ends with the readiness gate."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Skills, Task, Transcripts, listed
from harness.console import note, show
from harness.errors import ExitCode
from harness.formats.review import changes_since, run_item
from harness.review.gate import summarise
from harness.review.session import Review
from harness.survey import surveying
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project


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
) -> ExitCode:
    """Go through changes, defects and each case's expected outcomes. Runs nothing, and needs no key."""
    project = Project(load_toolkit(root))
    past = surveying.survey(project, places or (), skills=skills, interactive=True).runs if places or survey else ()
    assessment = assess(project, skills)
    session = Review(project, changes_since(project, base, skills, assessment, note), skills, past, assessment)
    if only is None:
        session.converse(_ask, show, again=again)
    else:
        session.present(run_item(project, only, past), _ask, show)
    report, exit_code = summarise(session)
    show(f"\n{report}")
    return exit_code


def _ask(prompt: str) -> str | None:
    try:
        return input(prompt)
    except EOFError:
        return None
    except UnicodeDecodeError:
        note("That isn't text in this terminal's encoding.")
        return ""
