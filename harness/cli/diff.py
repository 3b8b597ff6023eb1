"""`harness diff`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.changes.comparison import compare
from harness.cli._options import Root, Skills, Task, listed
from harness.console import show
from harness.formats import changes

Format = Literal[*changes.FORMATS]  # type: ignore[valid-type]


@listed(
    Task.VERIFY,
    4,
    "harness diff --base HEAD  # not yet committed",
    "harness diff --base origin/main --format markdown  # for a pull request",
)
def diff(
    base: Annotated[str, typer.Option(metavar="REF", help="The branch, tag or commit to compare with.")],
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
) -> None:
    """Say what changed in behaviour, verdicts, cost and allowances. Runs nothing, and needs no key."""
    show(changes.FORMATS[output](compare(root, base, skills)))
