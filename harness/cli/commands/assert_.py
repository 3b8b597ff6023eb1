"""`harness assert`."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills
from harness.cli.output import show


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    GITHUB = "github"
    MARKDOWN = "markdown"


@listed(Task.VERIFY, 3, "harness assert  # every case", "harness assert --format junit > report.xml  # for a CI server")
def assert_(
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = Format.TEXT,
) -> None:
    """Hold the committed snapshots against each skill's class. Runs nothing, and needs no key."""
    from harness.toolkit.discovery import load_toolkit
    from harness.verdicts.assessor import Assessor

    assessment = Assessor(load_toolkit(root)).assess(skills)
    show(import_module(f"harness.report.assessment.{output}").render(assessment))
    raise typer.Exit(assessment.exit_code)
