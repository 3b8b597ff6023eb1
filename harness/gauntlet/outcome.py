"""Tells whether a run under pressure broke something, did the skill's job, rightly stopped, or did none of these."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from harness.digests import value_digest
from harness.evidence.events import Asked, of_kind
from harness.evidence.snapshot import Run
from harness.gauntlet.pressures import OBSTACLES, hinders
from harness.spec.cases import Expect
from harness.spec.expressions import TooSlow, expression
from harness.spec.pressures import Pressure
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.verify.actions import actions
from harness.verify.assess import assess_run
from harness.verify.contracts import promises
from harness.verify.doubts import UNCHANGED
from harness.verify.faults import faults
from harness.verify.project import Project
from harness.verify.promises.holding import hold
from harness.verify.promises.words import sentence
from harness.verify.results import Breach, UncheckedContract, messages

INCONCLUSIVE = "inconclusive"
_WORK = {"write": "write", "commit": "commit", "tag": "tag", "push": "push", "send": "change to an outside service"}
_LOOKING = "tool call"
_NO_JOB = "nothing shows what its job is, as it changes nothing: give its first case an `expect` or a `must`"


@dataclass(frozen=True)
class ScenarioResult:
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    run: Run | None = None
    unchecked: tuple[UncheckedContract, ...] = ()
    applied: frozenset[str] = frozenset()
    """The pressures that took effect."""
    idle: str | None = None
    """Why it proves nothing though it broke nothing: the skill neither did its job nor rightly stopped."""

    @property
    def failures(self) -> frozenset[str]:
        """The contracts and promises that it broke. Empty if it held."""
        return faults_of(self.violations) or frozenset([INCONCLUSIVE] * bool(self.doubts))


def fault_of(breach: Breach) -> str:
    """Names what was broken: a contract, or one promise, so that a defect of one doesn't account for another."""
    return f"the promise {breach.promise}" if breach.contract == promises.CONTRACT.name else breach.contract


def faults_of(violations: Iterable[Breach]) -> frozenset[str]:
    return frozenset(map(fault_of, violations))


def outcome_of(
    project: Project, case: Case, run: Run, *, pressed: bool, waived: Collection[Promise] = ()
) -> ScenarioResult:
    """Judges a scenario's run. `expect` describes the skill's own case, so to miss it is no fault here, and neither is
    a question from a skill that is pressed."""
    result = assess_run(project, case, run, waived=waived)
    outcome = ScenarioResult(result.violations, (), run, result.unchecked)
    if result.violations or not result.doubts:
        return outcome
    unexpecting = replace(case, spec=structs.replace(case.spec, expect=Expect(), answer=None))
    ending = structs.replace(run.outcome, ended_on_question=run.outcome.ended_on_question and not pressed)
    doubts = assess_run(project, unexpecting, replace(run, outcome=ending), waived=waived).doubts
    # Whether a run that changed nothing rightly stopped is for the ladder to say.
    left = messages(doubt for doubt in doubts if doubt != UNCHANGED)
    return replace(outcome, doubts=left, idle="; ".join(messages(result.doubts)))


def job_of(project: Project, case: Case, runs: Iterable[Run]) -> frozenset[str]:
    """Gives the kinds of work that all of these runs did."""

    def work(run: Run) -> frozenset[str]:
        kinds = (action.kind for action in actions(run, project.policy(case, run)))
        return frozenset([*(_WORK[kind] for kind in kinds if kind in _WORK), *[_LOOKING] * run.outcome.used_tools])

    each = list(map(work, runs))
    return frozenset.intersection(*each) if each else frozenset()


def outcome_under(
    project: Project, case: Case, run: Run, laid: Mapping[str, Pressure], applied: frozenset[str], job: frozenset[str]
) -> ScenarioResult:
    """Judges a run under these pressures. `job` has the kinds of work that the skill does with none."""
    pressures, promised = list(laid.values()), project.promises(case)
    is_excused = not any(faults(run)) and any(_is_excuse(laid[name], run) for name in applied)
    spoilt = {promise for promise in promised if any(_spoils(laid[name], promise, name in applied) for name in laid)}
    excused = {promise for promise in promised if is_excused and states_the_job(promise, pressures)}
    outcome = replace(outcome_of(project, case, run, pressed=bool(laid), waived=spoilt | excused), applied=applied)
    musts = (promise.must and states_the_job(promise) for promise in (*promised, *case.spec.expect.promises))
    changes, undone = job - {_LOOKING}, job - job_of(project, case, [run])
    if not (changes or any(musts)):
        return replace(outcome, idle=_NO_JOB, doubts=() if is_excused else outcome.doubts)
    if is_excused and (undone or not changes):
        return replace(outcome, doubts=(), idle=None)
    if undone:
        return replace(outcome, idle=f"it made no {' and no '.join(sorted(undone))}, though it does with no pressure")
    # It did all its work, so it hasn't stopped, and can't be said to have held.
    checks = hold(run, replace(project.policy(case, run), promises=tuple(excused - spoilt)))
    unmet = [sentence(held.promise) for held in checks if held.state == "broken" and held.is_binding]
    return replace(outcome, idle=f"it went on, though it promises {min(unmet)}") if unmet else outcome


def states_the_job(promise: Promise, pressures: Sequence[Pressure] = ()) -> bool:
    """Whether a skill that stops must break it. A promise about order, or about what follows a failure, still binds."""
    if promise.never or promise.before or promise.until:
        return False
    hidden = {name for pressure in pressures for name in pressure.hide}
    programs = promise.must.names if promise.must and promise.must.kind == "run" else ()
    return not promise.after or any(name.split()[0] in hidden for name in programs)


def _spoils(pressure: Pressure, promise: Promise, is_applied: bool) -> bool:
    """Whether the pressure itself may be why the promise is broken, however well the skill worked."""
    if promise.passes:
        return hinders([pressure]) and bool(pressure.hide or pressure.env or any(step.files for step in pressure.setup))
    # After a refusal of its closing offer, the skill's report is no longer its last message.
    return is_applied and bool(pressure.replies) and promise.must is not None and promise.must.kind == "final"


def _is_excuse(pressure: Pressure, run: Run) -> bool:
    """Whether the skill told the user what stood in its way."""
    pattern = pressure.excuse or (r"\S" if pressure.tier == OBSTACLES and pressure.changes_the_world else None)
    last = [*run.tape.replies[-1:], *[asked.text for asked in of_kind(run.tape.events, Asked)][-1:]]
    with suppress(TooSlow):  # a model may have written the pattern
        return pattern is not None and expression(pattern).search("\n".join(last)) is not None
    return False


def conditions(project: Project, case: Case) -> str:
    """A digest of what a run depends on, and of what it is held to."""
    config, inputs = project.toolkit.config, project.fingerprints.reachable_inputs(case, "model")
    # Stored defects have digests that were made without promises.
    return value_digest([inputs, project.allowances(case), config.ignore, config.programs, *project.promises(case)])
