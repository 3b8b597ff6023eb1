"""`harness review`: asks the maintainer about one thing at a time, and ends with the readiness gate."""

from collections.abc import Sequence
from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import note, show
from harness.errors import ExitCode
from harness.repair.review import Review, summarise
from harness.repair.review_items import changes_since, run_item
from harness.survey.surveying import survey


def run(
    root: Path,
    skills: Sequence[str] | None,
    base: str | None,
    *,
    again: bool,
    places: Sequence[Path] | None,
    only: str | None,
) -> ExitCode:
    """Transcripts are read only if `places` isn't None. If it is empty, they are the user's own."""
    project = project_of(root)
    past = () if places is None else survey(project, places, skills=skills, interactive=True).runs
    changes = changes_since(project, base, skills, note)
    review = Review(project, changes, skills, past)
    if only is None:
        review.converse(_ask, show, again=again)
    else:
        review.present(run_item(project, only, past), _ask, show)
    report, exit_code = summarise(review)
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
