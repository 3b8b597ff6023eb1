"""`harness import`: imports the evals that aren't cases yet, and says what was left out."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import DryRun, Root, Skills, Task, listed
from harness.console import show
from harness.errors import ExitCode
from harness.onboarding.importing.evals import describe_imports, plan_imports, write_imports
from harness.onboarding.importing.past_run import import_run
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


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
        typer.Option(
            "--from", metavar="PATH", help="An evals.json or a folder of evals, relative to here or the root."
        ),
    ] = None,
    dry_run: DryRun = False,
    transcript: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, metavar="FILE", help="A transcript that `harness survey` named."),
    ] = None,
    entry: Annotated[str | None, typer.Option(metavar="UUID", help="The run to take from that transcript.")] = None,
) -> ExitCode:
    """Make cases of skill-creator's evals.json, of `claude plugin eval` cases, or of a real run."""
    if (transcript or entry) and (not transcript or place or skills):
        raise typer.BadParameter("a run is named by --transcript and --entry, with no --from or --skill.")
    project = Project(load_toolkit(root))
    if transcript:
        show(import_run(project, transcript, entry, dry_run=dry_run))
        return ExitCode.OK
    imports = plan_imports(project, skills, place)
    report = "\n".join(describe_imports(project, imports, dry_run=dry_run))
    if not dry_run:
        write_imports(project, imports)
    show(report)
    return ExitCode.OK if imports.drafts or imports.present else ExitCode.USAGE
