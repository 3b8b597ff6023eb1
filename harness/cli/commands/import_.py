"""`harness import`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import DryRun, Root, Skills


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
    transcript: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, metavar="FILE", help="A transcript that `harness survey` named."),
    ] = None,
    entry: Annotated[str | None, typer.Option(metavar="UUID", help="The run to take from that transcript.")] = None,
) -> None:
    """Make cases of skill-creator's evals.json, of `claude plugin eval` cases, or of a real run."""
    from harness.commands import import_ as command

    if not transcript and not entry:
        raise typer.Exit(command.run(root, skills, place, dry_run=dry_run))
    if not transcript or place or skills:
        raise typer.BadParameter("a run is named by --transcript and --entry, with no --from or --skill.")
    command.run_on_transcript(root, transcript, entry, dry_run=dry_run)
