"""Tells whether a run did the work that its case expects, or rightly stopped short of it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, get_args

from harness.evidence.events import Asked, of_kind
from harness.evidence.snapshot import Run
from harness.spec.cases import Work
from harness.spec.expressions import TooSlow, expression
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.verify.actions import actions
from harness.verify.faults import faults
from harness.verify.policy import Policy
from harness.verify.promises.holding import PromiseCheck, expectations
from harness.verify.promises.words import sentence
from harness.verify.results import Doubt, Remedy

_NOUNS = {"look": "tool call", "send": "change to an outside service"}
_SAY_WHY = Remedy("Mend {skill} or, if stopping was right, give its words to `or_stop` under `expect` in {cases}")


class Job(NamedTuple):
    binding: tuple[PromiseCheck, ...]
    """The promises that the run is held to."""
    stopped: bool
    doubts: list[Doubt]


def job_in(run: Run, case: Case, policy: Policy, checks: Iterable[PromiseCheck]) -> Job:
    expect, held = case.spec.expect, tuple(each for each in checks if each.promise not in case.spec.waives)
    if case.is_control or not (expect.kinds_of_work or expect.excuses):
        return Job(held, False, [])
    undone = set(expect.kinds_of_work) - work_in(run, policy)
    if not _gives_an_excuse(run, expect.excuses) or any(faults(run)):
        lack = " and no ".join(sorted(_NOUNS.get(kind, kind) for kind in undone))
        return Job(held, False, [Doubt(f"it made no {lack}, though that is its job", _SAY_WHY)] * bool(undone))
    unkept = (each for each in held if each.state != "kept" and not each.is_misspelt)
    excused = [each for each in unkept if _states_the_job(each.promise, case.spec.hide)]
    # A job that changes nothing leaves no trace of being whole, but for its promises.
    unmet = any(each.state != "kept" for each in expectations(run, policy))
    if undone or (not set(expect.kinds_of_work) - {"look"} and (excused or unmet or not expect.kinds_of_work)):
        # To conclude is not to stop, and nothing tells whether the obstacle made the conclusion right.
        wrong = [
            each
            for each in excused
            if each.state == "broken" and each.is_binding and (each.promise.answer or each.promise.judged)
        ]
        doubts = [Doubt(f"it stopped, but promises {sentence(each.promise)}: {each.detail}") for each in wrong]
        binding = (each for each in held if each.promise.judged or (each not in excused and not each.is_untested))
        return Job(tuple(each for each in binding if each not in wrong), not wrong, doubts)
    broken = [each for each in excused if each.state == "broken" and each.is_binding]
    went_on = [Doubt(f"it went on, though it promises {sentence(each.promise)}") for each in broken]
    return Job(tuple(each for each in held if each not in broken), False, went_on)


def work_in(run: Run, policy: Policy) -> set[Work]:
    done = {action.kind for action in actions(run, policy)} | ({"look"} if run.outcome.used_tools else set())
    return {kind for kind in get_args(Work) if kind in done}


def _states_the_job(promise: Promise, hidden: Sequence[str]) -> bool:
    """Whether a skill that stops must break it. A promise about order, or about what follows a failure, still binds."""
    if promise.never or promise.before or promise.until:
        return False
    programs = promise.must.names if promise.must and promise.must.kind == "run" else ()
    return not promise.after or any(name.split()[0] in hidden for name in programs)


def _gives_an_excuse(run: Run, excuses: Sequence[str]) -> bool:
    last = "\n".join([*run.tape.replies[-1:], *[asked.text for asked in of_kind(run.tape.events, Asked)][-1:]])
    with suppress(TooSlow):  # a model may have written the pattern
        return any(expression(source).is_in_message(last) for source in excuses)
    return False
