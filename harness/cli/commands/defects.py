"""`harness defects`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, Model, NoSandbox, Root, Skills, TextOrJson, WhichSandbox, Yes
from harness.errors import HarnessError
from harness.spec.sandbox_choice import sandbox_choice


@listed(Task.STRESS, 12, "harness defects", "harness defects --promote D-5e0c41d7")
def defects(
    root: Root = Path(),
    skills: Skills = None,
    promote: Annotated[str | None, typer.Option(metavar="ID", help="Make its scenario a permanent case.")] = None,
    quarantine: Annotated[str | None, typer.Option(metavar="ID", help="Set it aside, so a gauntlet goes on.")] = None,
    retest: Annotated[str | None, typer.Option(metavar="ID", help="Run its case again, on a model.")] = None,
    output: TextOrJson = "text",
    budget: BudgetUsd = None,
    model: Model = None,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
) -> None:
    """List the defect log, or promote, quarantine or retest a defect."""
    from harness.commands import defects as command

    if sum(given is not None for given in (promote, quarantine, retest)) > 1:
        raise HarnessError("give only one of --promote, --quarantine and --retest.")
    if output == "json" and (promote, quarantine, retest) != (None, None, None):
        raise HarnessError("--format json is for the list. Run `harness defects --format json` afterwards.")
    if promote is not None:
        command.promote(root, promote)
    elif quarantine is not None:
        command.quarantine(root, quarantine)
    elif retest is not None:
        choice = sandbox_choice(sandbox, no_sandbox)
        raise typer.Exit(command.run_again(root, retest, model, budget, yes=yes, sandbox=choice))
    else:
        command.show_log(root, skills, output)
