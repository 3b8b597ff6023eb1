"""What the promises of a case come to, over its trials."""

from collections.abc import Iterable, Sequence

from harness.spec.promises import Promises
from harness.verify.promises.holding import Held
from harness.verify.promises.words import sentence
from harness.verify.results import PromiseResult

_WORST_FIRST = ("broken", "unchecked", "kept")


def tally(trials: Sequence[Sequence[Held]]) -> tuple[PromiseResult, ...]:
    """Each promise has its worst state."""
    results = []
    for outcomes in zip(*filter(None, trials), strict=True):
        worst = min(outcomes, key=lambda held: _WORST_FIRST.index(held.state))
        kept = sum(held.state == "kept" for held in outcomes)
        results.append(
            PromiseResult(sentence(worst.promise), worst.state, worst.promise.why, worst.detail or None, kept)
        )
    return tuple(results)


def gets_to_the_point(promises: Iterable[Held], own: Promises) -> bool:
    """A `must` of a class or a case file is about every case, so it says nothing of this one's point."""
    return any(held.shows_work and (held.promise.passes or held.promise in own) for held in promises)
