"""`harness judge`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, Root, Skills, TextOrJson, Yes
from harness.errors import HarnessError


@listed(Task.GRADE, 2, "harness judge --dry-run", "harness judge --mode triggers --skill review --budget 1")
def judge(
    root: Root = Path(),
    skills: Skills = None,
    mode: Annotated[
        Literal["spec", "category", "triggers", "axes", "promises"] | None,
        typer.Option(
            help="By `judged` promises, its spec, its category's rubric, its trigger cases, or the scorecard's axes."
            " The default is `promises` and `spec`, as far as the toolkit has them."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also judge what is up to date.")] = False,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Remove the judgements whose skill, agent or tape is gone, and judge nothing."),
    ] = False,
    output: TextOrJson = "text",
) -> None:
    """Have a model read recorded runs, skills and agents, and keep its verdicts. Those up to date are shown for free.

    Costs and --budget are counted at the price in `grade.ceiling`, not at the real one. A dearer model can exceed them.
    """
    from harness.commands import judge

    if prune and (skills or everything):
        raise HarnessError("--prune judges nothing and looks at the whole toolkit. Leave out --skill and --all.")
    if prune:
        raise typer.Exit(judge.prune(root, output, dry_run=dry_run, yes=yes))
    raise typer.Exit(
        judge.run(
            root,
            skills,
            mode,
            everything=everything,
            jobs=jobs,
            model=model,
            budget=budget,
            dry_run=dry_run,
            yes=yes,
            output=output,
        )
    )
