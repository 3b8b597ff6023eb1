"""`harness score`: the scorecard, held against the history."""

from collections.abc import Sequence
from pathlib import Path

from harness.console import note, show
from harness.errors import ExitCode
from harness.formats.scorecard import render_json, render_text
from harness.grade.scoring.history import HISTORY_FILE, append_history, entry_of
from harness.grade.scoring.model import Mode
from harness.grade.scoring.scorecard import score_against_history
from harness.toolkit.discovery import load_toolkit


def run(
    root: Path, skills: Sequence[str] | None, mode: Mode, *, ci: bool, dry_run: bool, top: int, output: str
) -> ExitCode:
    toolkit = load_toolkit(root)
    scored = score_against_history(toolkit, skills, "mechanical" if ci else mode)
    show(render_json(scored) if output == "json" else render_text(scored, top, ci=ci))
    if scored.scorecard.items and not (ci or dry_run or skills):
        append_history(toolkit.root, entry_of(scored.scorecard, scored.by_former_rules))
        note(f"Added these scores to {HISTORY_FILE}.")
    return scored.exit_code(ci=ci)
