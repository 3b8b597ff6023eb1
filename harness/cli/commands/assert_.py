"""`harness assert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root, Skills
from harness.console import formats_in
from harness.formats import assessment

if TYPE_CHECKING:
    Format = str
else:
    Format = formats_in(assessment)


@listed(Task.VERIFY, 3, "harness assert  # every case", "harness assert --format junit > report.xml  # for a CI server")
def assert_(
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Only warn if every skill is still exempt, so that nothing is judged.")
    ] = False,
) -> None:
    """Hold the committed snapshots against each skill's class and promises. Runs nothing, and needs no key."""
    from harness.commands.assert_ import run

    raise typer.Exit(run(root, skills, output, allow_empty=allow_empty))
