"""`harness diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.changes.comparison import compare
from harness.cli._options import Root, Skills, Task, listed
from harness.console import formats_in, show
from harness.formats import changes

if TYPE_CHECKING:
    Format = str
else:
    Format = formats_in(changes)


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
