"""`harness gauntlet`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, TextOrJson, WhichSandbox, Yes
from harness.console.consent import confirm_hosts, confirm_spending
from harness.console.output import note, show
from harness.errors import HarnessError
from harness.jsontext import as_json
from harness.spec.sandbox_choice import SandboxChoice, sandbox_choice

if TYPE_CHECKING:
    from harness.gauntlet.ladder.manifest import Manifest
    from harness.gauntlet.ladder.plan import Plan
    from harness.verify.assessor import Assessor

Tiers = Annotated[int | None, typer.Option(min=1, max=5, metavar="N", show_default="5", help="How high to climb.")]
PerTier = Annotated[
    int | None, typer.Option(min=1, max=100, metavar="N", show_default="4", help="For each skill and seed.")
]
Seeds = Annotated[str | None, typer.Option(metavar="N,N", show_default="42", help="Each gives its own scenarios.")]
Resume = Annotated[str | None, typer.Option(metavar="RUN", help="Go on with this gauntlet.")]


@listed(Task.STRESS, 10, "harness gauntlet --dry-run", "harness gauntlet --skill review --budget 20")
def gauntlet(
    root: Root = Path(),
    skills: Skills = None,
    tiers: Tiers = None,
    scenarios_per_tier: PerTier = None,
    seeds: Seeds = None,
    resume: Resume = None,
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
    from harness.gauntlet.ladder import manifest, render
    from harness.gauntlet.ladder.plan import inputs_of, make_plan, parse_seeds, shape_of
    from harness.gauntlet.ladder.preflight import NotReady
    from harness.spending import Budget
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    assessor = Assessor(load_toolkit(root))
    begun = None if resume is None else manifest.find(assessor.toolkit.root, resume)
    given = {"skills": tuple(skills) if skills else None, "tiers": tiers, "scenarios_per_tier": scenarios_per_tier}
    plan = make_plan(
        assessor, shape_of(given | {"seeds": parse_seeds(seeds), "model": model}, begun.shape if begun else None)
    )
    if begun:
        begun.require_unchanged(inputs_of(assessor, plan))
    purse = Budget(assessor.toolkit.config.record.run_budget, budget)
    if dry_run:
        show(as_json(render.plan_data(plan, purse)) if output == "json" else render.plan_text(plan, purse))
        return
    note(render.plan_text(plan, purse))
    if budget is None:
        raise HarnessError("a gauntlet spends nothing without --budget. Pass --budget USD, the most that it may spend.")
    try:
        with assessor.store.locked():
            _climb(assessor, plan, begun, budget, jobs, output, yes=yes, sandbox=sandbox_choice(sandbox, no_sandbox))
    except NotReady as failure:
        (note if output == "json" else show)(failure.report)
        note(str(failure))
        raise typer.Exit(failure.exit_code) from None


def _climb(
    assessor: "Assessor",
    plan: "Plan",
    begun: "Manifest | None",
    budget: float,
    jobs: int,
    output: str,
    *,
    yes: bool,
    sandbox: SandboxChoice,
) -> None:
    from harness.gauntlet.ladder.preflight import require_sound

    if begun is None:
        require_sound(assessor, plan.shape.skills)

    from harness.console.progress import Progress
    from harness.gauntlet.ladder import command, render
    from harness.gauntlet.runner import Means, Runner

    runner = Runner(assessor, Means(jobs, plan.shape.model, budget, sandbox), Progress())
    confirm_hosts((ladder.base for ladder in plan.ladders), yes=yes)
    # Where nobody can be asked, --budget is the consent.
    confirm_spending(runner.budget.most(plan.most_runs), yes=yes or not sys.stdin.isatty())
    begun = begun or command.start(assessor, plan, runner)
    note(f"This is the gauntlet {begun.run}. If it is cut short, pass --resume {begun.run}")
    result = command.carry_out(assessor, plan, begun, runner)
    show(as_json(result) if output == "json" else render.result_text(result))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    raise typer.Exit(result.exit_code)
