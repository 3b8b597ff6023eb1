"""`harness diff`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.changes.comparison import compare
from harness.cli._options import Root, Skills, Task, listed
from harness.console import show
from harness.errors import ExitCode
from harness.formats import changes

Format = Literal[*changes.FORMATS]  # type: ignore[valid-type]


@listed(
    Task.VERIFY,
    5,
    "harness diff --base HEAD  # not yet committed",
    "harness diff --base origin/main --format markdown  # for a pull request",
)
def diff(
    base: Annotated[str, typer.Option(metavar="REF", help="The branch, tag or commit to compare with.")],
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
    fail_on_loosening: Annotated[
        bool, typer.Option("--fail-on-loosening", help="Exit with 1 on a loosening, a new exemption or a removed case.")
    ] = False,
) -> ExitCode:
    """Say what changed in behaviour, verdicts, cost and allowances. Runs nothing, and needs no key."""
    found = compare(root, base, skills)
    show(changes.FORMATS[output](found))
    if fail_on_loosening and found.loosens:
        return ExitCode.BROKEN
    return ExitCode.UNPROVEN if fail_on_loosening and not found.rules_compared else ExitCode.OK
