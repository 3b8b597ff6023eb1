"""`harness assert`: the verdicts on the stored snapshots."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from msgspec.structs import replace

from harness.cli._options import Root, Skills, Task, listed
from harness.console import show
from harness.errors import ExitCode
from harness.formats import assessment
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project

Format = Literal[*assessment.FORMATS]  # type: ignore[valid-type]


@listed(Task.VERIFY, 4, "harness assert  # every case", "harness assert --format junit > report.xml  # for a CI server")
def assert_(
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Only warn if every skill is still exempt, so that nothing is judged.")
    ] = False,
) -> ExitCode:
    """Judge the stored snapshots by each skill's class and promises. Runs nothing, and needs no key."""
    result = assess(Project(load_toolkit(root)), skills)
    # A root without any skill is a mistake, and no toolkit that is yet to be recorded.
    result = replace(result, may_be_empty=allow_empty and bool(result.exempt))
    show(assessment.FORMATS[output](result))
    return result.exit_code
