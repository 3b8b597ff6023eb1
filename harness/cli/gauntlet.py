"""`harness gauntlet`: plans the scenarios, has them run, and reports what held."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import (
    BudgetUsd,
    DryRun,
    Jobs,
    Model,
    Root,
    Skills,
    Task,
    TextOrJson,
    WhichSandbox,
    Yes,
    listed,
)
from harness.console import Progress, as_json, confirm_hosts, confirm_spending, note, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.formats.gauntlet import not_ready_text, plan_data, plan_text, result_text
from harness.gauntlet import proposals
from harness.gauntlet import result as manifest
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.ledger import Runner
from harness.gauntlet.plan import GauntletPlan, NotReady, inputs_of, make_plan, options_of, parse_seeds, require_sound
from harness.model.batch import Budget, run_to_end
from harness.record import require_recording
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project
from harness.verify.promises.words import sentence

Tiers = Annotated[int | None, typer.Option(min=1, max=5, metavar="N", show_default="5", help="How many tiers to run.")]
PerTier = Annotated[
    int | None,
    typer.Option(min=1, max=100, metavar="N", show_default="4", help="Scenarios in a tier, for each skill and seed."),
]
Seeds = Annotated[str | None, typer.Option(metavar="N,N", show_default="42", help="Each seed adds scenarios.")]
Resume = Annotated[str | None, typer.Option(metavar="RUN", help="Go on with this gauntlet.")]
Propose = Annotated[bool, typer.Option("--propose", help="First have a model write scenarios for each skill's rules.")]
Fix = Annotated[bool, typer.Option("--fix", help="Repair what breaks in a copy, and go on. The result is a patch.")]
Attempts = Annotated[
    int | None, typer.Option(min=1, max=10, metavar="N", show_default="2", help="With --fix, attempts for each repair.")
]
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
    fix: Fix = False,
    max_attempts: Attempts = None,
    budget: BudgetUsd = None,
    jobs: Jobs = 1,
    model: Model = None,
    output: TextOrJson = "text",
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
) -> ExitCode:
    """Run skills under growing pressure, and log what breaks. Spends nothing without --budget."""
    project = Project(load_toolkit(root))
    if accept:
        for name in accept:
            promise = proposals.accept(project.toolkit, name).promise
            show(one_line(f"Accepted {name}. In that scenario, the skill now promises {sentence(promise)}."))
        return ExitCode.OK
    given = {"skills": tuple(skills) if skills else None, "tiers": tiers, "scenarios_per_tier": scenarios_per_tier}
    flags = given | {"seeds": parse_seeds(seeds), "model": model}
    if propose and (resume or sandbox == "none"):
        raise HarnessError("--propose needs a sandbox and a new gauntlet. Leave out --sandbox none and --resume.")
    if max_attempts and not (fix or resume):
        raise HarnessError("--max-attempts goes with --fix.")
    begun = None if resume is None else manifest.find(project.toolkit.root, resume)
    options = options_of(flags, begun.options if begun else None)
    plan = make_plan(project, options, sandboxed=sandbox != "none")
    if begun:
        begun.require_unchanged(inputs_of(project, plan))
    limits = Budget(project.toolkit.config.record.run_budget, budget)
    text = plan_text(plan, limits) + "\nWhat is proposed adds to that, up to --budget." * propose
    text += "\nRepairs, and the tiers that are run again after them, add to that, up to --budget." * fix
    if dry_run:
        show(as_json(plan_data(plan, limits)) if output == "json" else text)
        return ExitCode.OK
    note(text)
    if budget is None:
        raise HarnessError("a gauntlet spends nothing without --budget. Pass --budget USD, the most that it may spend.")
    require_recording()
    from harness.repair.loop import attempts_of

    earlier = attempts_of(project.toolkit.root, begun) if begun else None
    attempts = (max_attempts or earlier or 2) if fix or earlier else None
    try:
        with project.store.locked():
            if begun is None:
                require_sound(project, options.skills)
            runner = Runner(
                project, jobs=jobs, model=options.model, budget=budget, sandbox=sandbox, progress=Progress()
            )
            with runner:
                cases = [ladder.case(s.pressures) for ladder in plan.ladders for s in ladder.scenarios]
                cases += project.book.cases(ladder.base.component for ladder in plan.ladders) if attempts else []
                confirm_hosts(cases, yes=yes)
                # Where nobody can be asked, --budget is the consent.
                most = budget if propose or attempts else limits.most(plan.most_runs)
                confirm_spending(most, yes=yes or not sys.stdin.isatty())
                return _climb(project, plan, begun, runner, output, attempts, propose=propose)
    except NotReady as failure:
        (note if output == "json" else show)(not_ready_text(failure))
        note(str(failure))
        return failure.result.exit_code


def _climb(
    project: Project,
    plan: GauntletPlan,
    begun: manifest.Manifest | None,
    runner: Runner,
    output: str,
    attempts: int | None,
    *,
    propose: bool,
) -> ExitCode:
    from harness.gauntlet.climb import Climb
    from harness.repair.loop import Loop

    root, options = project.toolkit.root, plan.options
    if begun is None:
        begun = manifest.begin(root, options, inputs_of(project, plan), _calibrate(project, plan, runner))
    note(f"This is the gauntlet {begun.run}. If it is cut short, pass --resume {begun.run}")
    if propose:
        run_to_end(_propose(project, plan, runner.budget))
        plan = make_plan(project, options)
    with runner.progress.showing(plan.most_runs, runner.budget):
        if attempts:
            loop = Loop(project, plan, begun, runner, attempts, sandbox=runner.sandbox, budget=runner.budget)
            result = run_to_end(loop.run(runner.jobs))
        else:
            climb = Climb(begun.run, project, runner, manifest.ledger_of(root, begun), DefectLog(root))
            run_to_end(climb.run(plan.ladders, options.tiers, runner.jobs))
            result = climb.result(begun, runner.budget.spent)
    show(as_json(result) if output == "json" else result_text(result))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    return result.exit_code


def _calibrate(project: Project, plan: GauntletPlan, runner: Runner) -> manifest.KillRate:
    from harness.record.calibrate import calibrate

    jobs, sandbox = runner.jobs, runner.sandbox
    found = calibrate(project.toolkit, plan.options.skills, jobs=jobs, sandbox=sandbox, progress=runner.progress)
    if found.exit_code:
        raise NotReady("calibrate", found)
    return manifest.KillRate(found.killed, found.total)


async def _propose(project: Project, plan: GauntletPlan, budget: Budget) -> None:
    from harness.gauntlet.proposing import propose

    for ladder in plan.ladders:
        for line in await propose(project, ladder, budget):
            note(one_line(f"{ladder.skill}: {line}"))
