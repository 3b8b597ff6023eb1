"""`harness score`: the scorecard, held against the history."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli._options import Root, Skills, Task, TextOrJson, Top, listed
from harness.console import note, show
from harness.errors import ExitCode
from harness.formats.gauntlet import unresolved_text
from harness.formats.scorecard import render_json, render_text
from harness.gauntlet.defects import unresolved
from harness.grade.scoring.history import HISTORY_FILE, append_history, entry_of
from harness.grade.scoring.scorecard import score_against_history
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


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
) -> ExitCode:
    """Score each skill and agent on six axes, and rank what to improve. Calls no model."""
    toolkit = load_toolkit(root)
    scored = score_against_history(toolkit, skills, "mechanical" if ci else mode)
    defects = [] if ci else unresolved(Project(toolkit), skills)
    show(render_json(scored, defects) if output == "json" else render_text(scored, top, ci=ci))
    if defects and output == "text":
        show("\n" + unresolved_text(defects, top))
    if scored.scorecard.items and not (ci or dry_run or skills):
        append_history(toolkit.root, entry_of(scored.scorecard))
        note(f"Added these scores to {HISTORY_FILE}.")
    return scored.exit_code(ci=ci)
