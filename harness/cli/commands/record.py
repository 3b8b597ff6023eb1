"""`harness record`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, WhichSandbox, Yes
from harness.errors import HarnessError
from harness.spec.sandbox_choice import sandbox_choice


@listed(
    Task.VERIFY,
    2,
    "harness record --dry-run  # the plan and its cost",
    "harness record --skill review --trials 3  # three runs of each case",
    "harness record --scripted  # free, with no key",
)
def record(
    root: Root = Path(),
    skills: Skills = None,
    everything: Annotated[bool, typer.Option("--all", help="Also record the cases that are up to date.")] = False,
    scripted: Annotated[bool, typer.Option("--scripted", help="Play each case's script. Free, and no key.")] = False,
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="Runs for each case.")] = None,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="First remove the snapshots whose skill or case is gone. Asks if they aren't committed."
        ),
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Record anew, and replace violating trials too.")] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Record only part I of N, as in a CI matrix.")] = "1/1",
    keep_world: Annotated[
        bool, typer.Option("--keep-world", help="Leave each run's repository in a temporary folder, to look at.")
    ] = False,
) -> None:
    """Run skills in throwaway repositories, and write snapshots of what they do."""
    from harness.commands.assert_ import project_of
    from harness.commands.record import run
    from harness.record.plan import Request

    request = Request(
        skills or (),
        everything,
        scripted,
        trials,
        jobs,
        model,
        budget,
        sandbox_choice(sandbox, no_sandbox),
        forget,
        _parse_shard(shard),
        keep_world,
    )
    raise typer.Exit(run(project_of(root), request, yes=yes, prune=prune, dry_run=dry_run))


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise HarnessError(f"--shard takes I/N with I from 1 to N, such as 2/4, and not `{text}`")
    return int(match[1]), int(match[2])
