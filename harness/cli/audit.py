"""`harness audit`: what tests each skill and agent, and what doesn't."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Skills, Task, TextOrJson, Top, listed
from harness.console import show
from harness.errors import ExitCode, HarnessError
from harness.formats import instructions as instruction_words
from harness.formats.audit import render_json, render_observations, render_text
from harness.formats.gauntlet import unresolved_text
from harness.gauntlet.defects import unresolved
from harness.grade.coverage import coverage_of, gaps_of
from harness.grade.observations import observe
from harness.toolkit.discovery import load_toolkit
from harness.verify.instructions import InstructionCoverage
from harness.verify.project import Project


@listed(Task.GRADE, 1, "harness audit", "harness audit --instructions", "harness audit --observations --skill review")
def audit(
    root: Root = Path(),
    skills: Skills = None,
    observations: Annotated[
        bool, typer.Option("--observations", help="Add notes on agents, briefs, overlaps and reliance on Claude Code.")
    ] = False,
    instructions: Annotated[
        bool, typer.Option("--instructions", help="List each instruction of the skills' texts, and what guards it.")
    ] = False,
    top: Top = 5,
    output: TextOrJson = "text",
) -> ExitCode:
    """Show what tests each skill and agent has, and which gaps to close first. Runs and writes nothing."""
    project = Project(load_toolkit(root))
    if instructions and observations:
        raise HarnessError("--instructions and --observations are two reports. Ask for one at a time.")
    if instructions:
        files = InstructionCoverage(project).of(project.toolkit.select(skills))
        show(instruction_words.render_json(files) if output == "json" else instruction_words.render_text(files))
        return ExitCode.OK if files else ExitCode.UNPROVEN
    coverage, seen = coverage_of(project, skills), None
    gaps = gaps_of(coverage, project)
    if observations:
        seen = observe(project.graph, skills)
    defects = unresolved(project, skills)
    show(render_json(coverage, gaps, seen, defects) if output == "json" else render_text(coverage, gaps, top))
    if defects and output == "text":
        show("\n" + unresolved_text(defects, top))
    if seen and output == "text":
        show("\n" + render_observations(seen, detailed=bool(skills)))
    return ExitCode.OK if coverage.rows else ExitCode.UNPROVEN
