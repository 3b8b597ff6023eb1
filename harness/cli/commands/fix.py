"""`harness fix`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, WhichSandbox, Yes
from harness.spec.sandbox_choice import sandbox_choice

Defects = Annotated[
    list[str] | None, typer.Option("--defect", metavar="ID", help="Only this defect, even if quarantined. Repeatable.")
]


@listed(Task.STRESS, 11, "harness fix --dry-run", "harness fix --budget 10 --branch repairs")
def fix(
    root: Root = Path(),
    skills: Skills = None,
    defects: Defects = None,
    max_attempts: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="For each skill.")] = 2,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Also commit the result to a new branch.")] = None,
    budget: BudgetUsd = None,
    jobs: Jobs = 1,
    model: Model = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
) -> None:
    """Diagnose the open defects, and repair their skills in a copy. The result is a patch."""
    from harness.commands.fix import run

    exit_code = run(
        root,
        skills or (),
        defects or (),
        attempts=max_attempts,
        branch=branch,
        budget=budget,
        jobs=jobs,
        model=model,
        dry_run=dry_run,
        yes=yes,
        sandbox=sandbox_choice(sandbox, no_sandbox),
    )
    raise typer.Exit(exit_code)
