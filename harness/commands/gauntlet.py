"""`harness gauntlet`: plans the scenarios, has them run, and reports what held."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.console import Progress, confirm_hosts, confirm_spending, note, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.formats import gauntlet
from harness.gauntlet import proposals
from harness.gauntlet import result as manifest
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.plan import GauntletPlan, NotReady, inputs_of, make_plan, require_sound, shape_of
from harness.jsontext import as_json
from harness.model.budget import Budget
from harness.spec.sandbox_choice import SandboxChoice
from harness.verify.project import Project
from harness.verify.promises.words import sentence

if TYPE_CHECKING:
    from harness.gauntlet.runner import Runner


@dataclass(frozen=True)
class GauntletRequest:
    options: Mapping[str, Any]
    """Those that decide what is run. One that wasn't given is None."""
    resume: str | None = None
    propose: bool = False
    budget: float | None = None
    jobs: int = 1
    sandbox: SandboxChoice = True
    yes: bool = False
    as_json: bool = False


def accept(project: Project, names: Sequence[str]) -> ExitCode:
    for name in names:
        promise = proposals.accept(project.toolkit, name).promise
        show(one_line(f"Accepted {name}. In that scenario, the skill now promises {sentence(promise)}."))
    return ExitCode.OK


def run(project: Project, request: GauntletRequest, *, dry_run: bool) -> ExitCode:
    if request.propose and (request.resume or not request.sandbox):
        raise HarnessError("--propose needs a sandbox and a new gauntlet. Leave out --no-sandbox and --resume.")
    begun = None if request.resume is None else manifest.find(project.toolkit.root, request.resume)
    shape = shape_of(request.options, begun.shape if begun else None)
    plan = make_plan(project, shape, sandboxed=bool(request.sandbox))
    if begun:
        begun.require_unchanged(inputs_of(project, plan))
    budget = Budget(project.toolkit.config.record.run_budget, request.budget)
    text = gauntlet.plan_text(plan, budget) + "\nWhat is proposed adds to that, up to --budget." * request.propose
    if dry_run:
        show(as_json(gauntlet.plan_data(plan, budget)) if request.as_json else text)
        return ExitCode.OK
    note(text)
    if request.budget is None:
        raise HarnessError("a gauntlet spends nothing without --budget. Pass --budget USD, the most that it may spend.")
    try:
        with project.store.locked():
            if begun is None:
                require_sound(project, shape.skills)
            return _climb(
                project, plan, begun, request, request.budget if request.propose else budget.most(plan.most_runs)
            )
    except NotReady as failure:
        (note if request.as_json else show)(failure.report)
        note(str(failure))
        return failure.exit_code


def _climb(
    project: Project, plan: GauntletPlan, begun: manifest.Manifest | None, request: GauntletRequest, most_usd: float
) -> ExitCode:
    from harness.gauntlet.climb import Climb
    from harness.gauntlet.runner import Runner, RunOptions
    from harness.record.batch import run_to_end

    root, shape = project.toolkit.root, plan.shape
    runner = Runner(project, RunOptions(request.jobs, shape.model, request.budget, request.sandbox), Progress())
    confirm_hosts((ladder.case(s.pressures) for ladder in plan.ladders for s in ladder.scenarios), yes=request.yes)
    # Where nobody can be asked, --budget is the consent.
    confirm_spending(most_usd, yes=request.yes or not sys.stdin.isatty())
    if begun is None:
        begun = manifest.begin(root, shape, inputs_of(project, plan), _calibrate(project, plan, runner))
    note(f"This is the gauntlet {begun.run}. If it is cut short, pass --resume {begun.run}")
    if request.propose:
        run_to_end(_propose(project, plan, runner.budget))
        plan = make_plan(project, shape)
    climb = Climb(begun.run, project, runner, manifest.ledger_of(root, begun), DefectLog(root))
    with runner.progress.showing(plan.most_runs, runner.budget):
        run_to_end(climb.run(plan.ladders, shape.tiers, request.jobs))
    result = climb.result(begun, runner.budget.spent)
    show(as_json(result) if request.as_json else gauntlet.result_text(result))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    return result.exit_code


def _calibrate(project: Project, plan: GauntletPlan, runner: "Runner") -> manifest.KillRate:
    from harness.record.calibrate import calibrate, render_text

    jobs, sandbox = runner.means.jobs, runner.means.sandbox
    found = calibrate(project.toolkit, plan.shape.skills, jobs=jobs, sandbox=sandbox, progress=runner.progress)
    if found.exit_code:
        raise NotReady("calibrate", render_text(found), found.exit_code)
    return manifest.KillRate(found.killed, found.total)


async def _propose(project: Project, plan: GauntletPlan, budget: Budget) -> None:
    from harness.gauntlet.proposing import propose

    for ladder in plan.ladders:
        for line in await propose(project, ladder, budget):
            note(one_line(f"{ladder.skill}: {line}"))
