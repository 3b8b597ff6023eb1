"""Carries out a gauntlet's plan. It needs the `record` extra."""

from collections.abc import Iterator

from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.ladder.climb import Climb
from harness.gauntlet.ladder.manifest import KillRate, Manifest, begin, ledger_of
from harness.gauntlet.ladder.plan import Plan, inputs_of
from harness.gauntlet.ladder.preflight import NotReady
from harness.gauntlet.ladder.result import Result, by_class
from harness.gauntlet.runner import Runner
from harness.record.batch import run_to_end
from harness.record.calibration.calibrate import calibrate
from harness.record.calibration.result import render_text
from harness.verify.assessor import Assessor


def start(assessor: Assessor, plan: Plan, runner: Runner) -> Manifest:
    means, inputs = runner.means, inputs_of(assessor, plan)
    found = calibrate(
        assessor.toolkit, plan.shape.skills, jobs=means.jobs, sandbox=means.sandbox, progress=runner.progress
    )
    if found.exit_code:
        raise NotReady("calibrate", render_text(found), found.exit_code)
    return begin(assessor.toolkit.root, plan.shape, inputs, KillRate(found.killed, found.total))


def carry_out(assessor: Assessor, plan: Plan, manifest: Manifest, runner: Runner) -> Result:
    root = assessor.toolkit.root
    climb = Climb(manifest.run, assessor, runner, ledger_of(root, manifest), DefectLog(root))
    with runner.progress.showing(plan.most_runs, runner.budget):
        run_to_end(climb.run(plan.ladders, plan.shape.tiers, runner.means.jobs))
    return result_of(climb, manifest, runner.budget.spent)


def result_of(climb: Climb, manifest: Manifest, cost: float) -> Result:
    defects = tuple(defect for climber in climb.climbers for defect in climber.defects.values())
    return Result(
        run=manifest.run,
        tiers=manifest.shape.tiers,
        skills=tuple(climber.result() for climber in climb.climbers),
        defects=defects,
        defects_by_class=by_class(defects),
        quarantined=tuple(defect.id for defect in defects if defect.status == "quarantined"),
        calibration=manifest.calibration,
        runs=sum(outcome.run is not None for climber in climb.climbers for outcome in climber.outcomes.values()),
        cost_usd=round(cost, 4),
        stopped=climb.stopped,
        next=tuple(_next_steps(climb)),
    )


def _next_steps(climb: Climb) -> Iterator[str]:
    command = climb.assessor.command
    resume = f"{command('gauntlet')} --resume {climb.run_id} --budget USD"
    if any("broken" in climber.tiers.values() for climber in climb.climbers):
        yield f"Go through the defects with `{command('review')}`, and repair them with `{command('fix')}`."
        yield f"To climb past one, run `{command('defects')} --quarantine ID`, then `{resume}`."
    if not climb.stopped and any(climber.halted for climber in climb.climbers):
        yield f"Go on with `{resume}`."
