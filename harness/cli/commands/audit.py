"""`harness audit`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills, TextOrJson, Top
from harness.console.output import show
from harness.errors import ExitCode


@listed(Task.GRADE, 1, "harness audit", "harness audit --observations --skill review")
def audit(
    root: Root = Path(),
    skills: Skills = None,
    observations: Annotated[
        bool, typer.Option("--observations", help="Add notes on agents, briefs, overlaps and reliance on Claude Code.")
    ] = False,
    top: Top = 5,
    output: TextOrJson = "text",
) -> None:
    """Show what tests each skill and agent has, and which gaps to close first. Runs and writes nothing."""
    from harness.grade.audit.coverage import coverage_of
    from harness.grade.audit.gaps import gaps_of
    from harness.grade.audit.render import render_json, render_text
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    assessor = Assessor(load_toolkit(root))
    coverage, seen = coverage_of(assessor, skills, fork=True), None
    gaps = gaps_of(coverage, assessor.command)
    if observations:
        from harness.grade.audit.observations import observe, render_observations

        seen = observe(assessor.graph, skills)
    show(render_json(coverage, gaps, seen) if output == "json" else render_text(coverage, gaps, top))
    if seen and output == "text":
        show("\n" + render_observations(seen, detailed=bool(skills)))
    raise typer.Exit(ExitCode.OK if coverage.rows else ExitCode.UNPROVEN)
