"""`harness review`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills
from harness.console.output import note, show


@listed(Task.REVIEW, 10, "harness review", "harness review --base origin/main")
def review(
    root: Root = Path(),
    skills: Skills = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="HEAD", help="The branch, tag or commit to compare with.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Also go through what you have answered.")] = False,
) -> None:
    """Go through changed snapshots and open defects, one at a time. Runs nothing, and needs no key."""
    from harness.gauntlet.review.items import changes_since
    from harness.gauntlet.review.session import Review
    from harness.gauntlet.review.summary import summarise
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    assessor = Assessor(load_toolkit(root))
    session = Review(assessor, changes_since(assessor, base, skills, note), skills)
    session.converse(_ask, show, again=again)
    report, exit_code = summarise(session)
    show(f"\n{report}")
    raise typer.Exit(exit_code)


def _ask(prompt: str) -> str | None:
    try:
        return input(prompt)
    except EOFError:
        return None
    except UnicodeDecodeError:
        note("That isn't text in this terminal's encoding.")
        return ""
