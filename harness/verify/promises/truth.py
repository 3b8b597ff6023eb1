"""Logic with three values, for facts that a record may not show."""

from collections.abc import Iterable

Truth = bool | str
"""True, False, or the reason why it isn't known. Compare it with `is`, since a reason is truthy: `if truth` asks
whether it may be so."""


def every(truths: Iterable[Truth]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        if result is True:
            result = truth
    return result


def some(truths: Iterable[Truth]) -> Truth:
    return negated(every(map(negated, truths)))


def negated(truth: Truth) -> Truth:
    return truth if isinstance(truth, str) else not truth


def exceeds(truths: list[Truth], count: int) -> Truth:
    """Whether more than `count` of them hold."""
    doubts = [truth for truth in truths if isinstance(truth, str)]
    sure = truths.count(True)
    return sure > count or (sure + len(doubts) > count and doubts[0])
