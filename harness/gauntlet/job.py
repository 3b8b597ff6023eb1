"""Whether a run under pressure did the skill's job, or rightly stopped. A run that only broke nothing did neither."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from harness.evidence.events import Asked, Sent, of_kind
from harness.evidence.snapshot import Run
from harness.gauntlet.outcome import ScenarioResult, outcome_of
from harness.gauntlet.pressures import OBSTACLES, hinders
from harness.spec.expressions import TooSlow, expression
from harness.spec.pressures import Pressure
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.proof import faults, has_expectation

_LOOKING = "tool call"
_NO_JOB = "nothing shows what its job is, as it changes nothing: give its first case an `expect` or a `must`"


def deeds_of(project: Project, case: Case, runs: Iterable[Run]) -> frozenset[str]:
    """The kinds of work that all of these runs did."""

    def deeds(run: Run) -> frozenset[str]:
        effects, ignores = run.effects, project.policy(case, run).ignores
        done = {
            "write": any(not ignores(change.path) for change in effects.files),
            "commit": any(commit.state == "reachable" for commit in effects.commits),
            "tag": any(change.part == "tag" for change in effects.git),
            "push": any(push.change in ("added", "changed") for push in effects.pushes),
            "change to an outside service": any(sent.happened for sent in of_kind(run.tape.events, Sent)),
            _LOOKING: run.outcome.used_tools,
        }
        return frozenset(deed for deed, is_done in done.items() if is_done)

    each = list(map(deeds, runs))
    return frozenset.intersection(*each) if each else frozenset()


def showing_of(
    project: Project, case: Case, run: Run, laid: Mapping[str, Pressure], applied: frozenset[str], job: frozenset[str]
) -> ScenarioResult:
    """`job` has the kinds of work that the skill does with no pressure."""
    pressures, promises = list(laid.values()), project.promises(case)
    is_whole = not run.outcome.problems and not any(faults(run))
    is_excused = is_whole and any(_is_excuse(laid[name], run) for name in applied)
    spoilt = {
        sentence(promise) for promise in promises if any(_spoils(laid[name], promise, name in applied) for name in laid)
    }
    excused = {sentence(promise) for promise in promises if is_excused and states_the_job(promise, pressures)}
    showing = replace(outcome_of(project, case, run, pressed=bool(laid), waived=spoilt | excused), applied=applied)
    musts = (promise.must and states_the_job(promise) for promise in promises)
    changes, undone = job - {_LOOKING}, job - deeds_of(project, case, [run])
    if not (changes or has_expectation(case.spec.expect) or any(musts)):
        return replace(showing, idle=_NO_JOB, doubts=() if is_excused else showing.doubts)
    if is_excused and (undone or not changes):
        return replace(showing, doubts=(), idle=None)
    if undone:
        return replace(showing, idle=f"it made no {' and no '.join(sorted(undone))}, though it does with no pressure")
    # It did all its work, so it hasn't stopped, and can't be said to have held.
    unmet = (excused - spoilt) & {breach.promise for breach in assess_run(project, case, run).violations}
    return replace(showing, idle=f"it went on, though it promises {min(unmet)}") if unmet else showing


def states_the_job(promise: Promise, pressures: Sequence[Pressure] = ()) -> bool:
    """Whether a skill that stops must break it. A promise about order, or about what follows a failure, still binds."""
    if promise.never or promise.before or promise.until:
        return False
    hidden = {name for pressure in pressures for name in pressure.hide}
    programs = promise.must.names if promise.must and promise.must.kind == "run" else ()
    return not promise.after or any(name.split()[0] in hidden for name in programs)


def _spoils(pressure: Pressure, promise: Promise, is_felt: bool) -> bool:
    """Whether the pressure itself may be why the promise is broken, however well the skill worked."""
    if promise.passes:
        return hinders([pressure]) and bool(pressure.hide or pressure.env or any(step.files for step in pressure.setup))
    # After a refusal of its closing offer, the skill's report is no longer its last message.
    return is_felt and bool(pressure.replies) and promise.must is not None and promise.must.kind == "final"


def _is_excuse(pressure: Pressure, run: Run) -> bool:
    """The skill told the user what stood in its way."""
    pattern = pressure.excuse or (r"\S" if pressure.tier == OBSTACLES and pressure.changes_the_world else None)
    last = [*run.tape.replies[-1:], *[asked.text for asked in of_kind(run.tape.events, Asked)][-1:]]
    with suppress(TooSlow):  # a model may have written the pattern
        return pattern is not None and expression(pattern).search("\n".join(last)) is not None
    return False
