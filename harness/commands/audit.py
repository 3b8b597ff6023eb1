"""`harness audit`: what tests each skill and agent, and what doesn't."""

from collections.abc import Sequence
from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import show
from harness.errors import ExitCode
from harness.formats.audit import render_json, render_text
from harness.grade.audit.coverage import coverage_of, gaps_of


def run(root: Path, skills: Sequence[str] | None, *, observations: bool, top: int, output: str) -> ExitCode:
    project = project_of(root)
    coverage, seen = coverage_of(project, skills, fork=True), None
    gaps = gaps_of(coverage, project.command)
    if observations:
        from harness.grade.audit.observations import observe, render_observations

        seen = observe(project.graph, skills)
    show(render_json(coverage, gaps, seen) if output == "json" else render_text(coverage, gaps, top))
    if seen and output == "text":
        show("\n" + render_observations(seen, detailed=bool(skills)))
    return ExitCode.OK if coverage.rows else ExitCode.UNPROVEN
