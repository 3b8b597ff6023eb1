"""A skill's duties are its `must`, `passes` and `judged` promises. An idle skill keeps every other kind."""

from collections.abc import Iterator, Sequence

from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.verify.assess import RunResult
from harness.verify.project import Project
from harness.verify.promises.holding import Held
from harness.verify.proof import has_expectation


def states_an_outcome(project: Project, case: Case) -> bool:
    has_duties = any(not promise.never for promise in project.promises(case))
    return has_duties or has_expectation(case.spec.expect)


def is_broken(result: RunResult) -> bool:
    """A model's opinion counts here, even where it fails no case."""
    return bool(result.violations) or any(held.state == "broken" for held in result.promises)


def unshown(result: RunResult, good: Sequence[RunResult] = (), bad: Sequence[RunResult] = ()) -> Iterator[Held]:
    """The duties that a run doesn't show to hold, though they fail no case. `good` and `bad` are earlier runs."""
    for held in result.promises:
        promise = held.promise
        if promise.never or held.state == "kept":
            continue
        is_due = held.state == "broken" or not (promise.before or promise.after)
        was_kept = bool(good) and all(_was(run, held, "kept") for run in good)
        if is_due or was_kept or (not may_lapse(promise) and any(_was(run, held, "broken") for run in bad)):
            yield held


def may_lapse(promise: Promise) -> bool:
    """Whether a repair may keep a promise that was broken by never coming to it.

    To give up the commit is no repair of a commit without a scan. But the user's yes may rightly never come.
    """
    if promise.must and promise.before:
        return promise.must.kind == "agreed"
    return bool(promise.before or promise.after)


def _was(run: RunResult, held: Held, state: str) -> bool:
    return any((other.promise, other.state) == (held.promise, state) for other in run.promises)
