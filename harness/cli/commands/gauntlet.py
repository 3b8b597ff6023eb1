"""`harness gauntlet`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, TextOrJson, WhichSandbox, Yes
from harness.spec.sandbox_choice import sandbox_choice

Tiers = Annotated[int | None, typer.Option(min=1, max=5, metavar="N", show_default="5", help="How high to climb.")]
PerTier = Annotated[
    int | None, typer.Option(min=1, max=100, metavar="N", show_default="4", help="For each skill and seed.")
]
Seeds = Annotated[str | None, typer.Option(metavar="N,N", show_default="42", help="Each gives its own scenarios.")]
Resume = Annotated[str | None, typer.Option(metavar="RUN", help="Go on with this gauntlet.")]
Propose = Annotated[bool, typer.Option("--propose", help="First have a model write scenarios for each skill's rules.")]
Accept = Annotated[
    list[str] | None, typer.Option(metavar="SKILL/NAME", help="Let this proposed promise fail its skill. Runs nothing.")
]


@listed(Task.STRESS, 10, "harness gauntlet --dry-run", "harness gauntlet --skill review --budget 20")
def gauntlet(
    root: Root = Path(),
    skills: Skills = None,
    tiers: Tiers = None,
    scenarios_per_tier: PerTier = None,
    seeds: Seeds = None,
    resume: Resume = None,
    propose: Propose = False,
    accept: Accept = None,
    budget: BudgetUsd = None,
    jobs: Jobs = 1,
    model: Model = None,
    output: TextOrJson = "text",
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
) -> None:
    """Run skills under growing pressure, and log what breaks. Spends nothing without --budget."""
    from harness.commands import gauntlet as command
    from harness.gauntlet.plan import parse_seeds
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.project import Project

    project = Project(load_toolkit(root))
    if accept:
        raise typer.Exit(command.accept(project, accept))
    given = {"skills": tuple(skills) if skills else None, "tiers": tiers, "scenarios_per_tier": scenarios_per_tier}
    options, where = given | {"seeds": parse_seeds(seeds), "model": model}, sandbox_choice(sandbox, no_sandbox)
    request = command.GauntletRequest(options, resume, propose, budget, jobs, where, yes, as_json=output == "json")
    raise typer.Exit(command.run(project, request, dry_run=dry_run))
