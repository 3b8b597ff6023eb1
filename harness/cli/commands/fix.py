"""`harness fix`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, WhichSandbox, Yes
from harness.console.consent import confirm_hosts, confirm_spending
from harness.console.output import note, show
from harness.errors import ExitCode, HarnessError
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
    from harness.gauntlet.fix.plan import make_plan, plan_text
    from harness.spending import Budget
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    assessor = Assessor(load_toolkit(root))
    plan = make_plan(assessor, skills or (), defects or (), max_attempts)
    text = plan_text(plan, Budget(assessor.toolkit.config.record.run_budget, budget))
    if dry_run or not plan.groups:
        show(text)
        raise typer.Exit(ExitCode.UNPROVEN if plan.left_alone and not dry_run else ExitCode.OK)
    note(text)

    from harness.console.progress import Progress
    from harness.gauntlet.fix.command import carry_out
    from harness.gauntlet.fix.delivery import Branch
    from harness.gauntlet.runner import Means, Runner

    with assessor.store.locked():
        target = None if branch is None else Branch(assessor.toolkit.root, branch)
        runner = Runner(assessor, Means(jobs, model, budget, sandbox_choice(sandbox, no_sandbox)), Progress())
        confirm_hosts(assessor.book.cases(group.component for group in plan.groups), yes=yes)
        confirm_spending(runner.budget.most(plan.most_runs), yes=yes)
        report, exit_code = carry_out(assessor, plan, runner, max_attempts, target)
    show(report)
    if runner.refusal:
        raise HarnessError(runner.refusal)
    raise typer.Exit(exit_code)
