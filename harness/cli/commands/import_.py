"""`harness import`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import DryRun, Root, Skills
from harness.console.output import show
from harness.errors import ExitCode


@listed(
    Task.START,
    3,
    "harness import --dry-run  # all that is in evals/ folders",
    "harness import --skill review  # one skill's evals",
    "harness import --from evals/big-diff --skill review",
)
def import_(
    root: Root = Path(),
    skills: Skills = None,
    place: Annotated[
        Path | None,
        typer.Option("--from", metavar="PATH", help="An evals.json or a folder of evals, from here or from the root."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Make cases of skill-creator's evals.json, and of `claude plugin eval` cases."""
    from harness.onboarding.importing.command import describe_imports, plan_imports, write_imports
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    assessor = Assessor(load_toolkit(root))
    imports = plan_imports(assessor, skills, place)
    report = "\n".join(describe_imports(assessor, imports, dry_run=dry_run))
    if not dry_run:
        write_imports(assessor, imports)
    show(report)
    raise typer.Exit(ExitCode.OK if imports.drafts or imports.present else ExitCode.USAGE)
