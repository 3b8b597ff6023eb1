"""`harness survey`: the verdicts on the runs that Claude Code's own transcripts show."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import show_in
from harness.errors import ExitCode
from harness.formats import survey as formats
from harness.survey.surveying import survey


def run(root: Path, places: Sequence[Path], since: date | None, skills: Sequence[str] | None, output: str) -> ExitCode:
    result = survey(project_of(root), places, since=since, skills=skills, interactive=True)
    show_in(formats, output, result)
    return result.exit_code
