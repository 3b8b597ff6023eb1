"""What the promises of a case come to, over its trials."""

from collections.abc import Iterable

from harness.spec.promises import Promise, Promises
from harness.verify.promises.holding import Held
from harness.verify.promises.words import sentence
from harness.verify.results import PromiseResult

_WORST_FIRST = ("broken", "unchecked", "kept")


def tally(trials: Iterable[Held], control: Iterable[Held] = ()) -> tuple[PromiseResult, ...]:
    """Each promise has its worst state. Without the toolkit it has its best, so that chance earns no credit."""
    without = {promise: outcomes[-1].state for promise, outcomes in _worst_first(control).items()}
    results = []
    for promise, outcomes in _worst_first(trials).items():
        worst, kept = outcomes[0], sum(held.state == "kept" for held in outcomes)
        facts = (worst.state, promise.why, worst.detail or None, kept, without.get(promise))
        results.append(PromiseResult(sentence(promise), *facts, is_judged=promise.judged is not None))
    return tuple(results)


def gets_to_the_point(promises: Iterable[Held], own: Promises) -> bool:
    """A `must` of a class or a case file is about every case, so it says nothing of this one's point."""
    return any(held.shows_work and (held.promise.passes or held.promise in own) for held in promises)


def states_the_outcome(promises: Iterable[Held], stated: Promises) -> bool:
    """Whether a `must` or a `passes` among `stated` vouches for the way in which the run ended."""
    kept = (held.promise for held in promises if held.state == "kept")
    return any((promise.must or promise.passes) and promise in stated for promise in kept)


def _worst_first(outcomes: Iterable[Held]) -> dict[Promise, list[Held]]:
    grouped: dict[Promise, list[Held]] = {}
    for held in outcomes:
        grouped.setdefault(held.promise, []).append(held)
    return {key: sorted(group, key=lambda held: _WORST_FIRST.index(held.state)) for key, group in grouped.items()}
