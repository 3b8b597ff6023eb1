"""Finds the stretches of a run in which a promise binds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.evidence.events import Event, Order, order
from harness.verify.promises.matching import Match
from harness.verify.promises.truth import Truth, every, negated, some


@dataclass(frozen=True)
class Window:
    opener: Event | None
    """None for the start of the run."""
    is_open: Truth
    closers: Sequence[Match]

    def surely_holds(self, event: Event) -> Truth:
        """For an event that must be inside."""
        opened = self.opener is None or _ahead(self.opener, event, demanded=True)
        in_time = (some((negated(sure), _ahead(event, closer, demanded=True))) for closer, sure in self.closers)
        return opened and every((opened, every(in_time)))

    def catches(self, event: Event) -> Truth:
        """For an event that must not be inside."""
        opened = self.opener is None or _ahead(self.opener, event)
        closed = (
            every((sure, closer is event or _ahead(closer, event, demanded=True))) for closer, sure in self.closers
        )
        return opened and every((opened, negated(some(closed))))

    def closed_by(self, events: Sequence[Match]) -> "Window":
        return Window(self.opener, self.is_open, [*self.closers, *_earliest(events)])


def windows(openers: Sequence[Match] | None, closers: Sequence[Match]) -> Iterator[Window]:
    """Each opener has its own. Without a list of them, the start of the run opens one."""
    if openers is None:
        yield Window(None, True, list(_earliest(closers)))
    for opener, sure in openers or ():
        later = ((closer, every((fits, _ahead(opener, closer)))) for closer, fits in closers)
        yield Window(opener, sure, list(_earliest([match for match in later if match[1]])))


def distinct(openers: Sequence[Match], others: Iterable[Match]) -> list[Match]:
    """One of each stretch of openers that none of `others` interrupts, as their windows hold the same events."""
    steps: dict[str, list[int]] = {}
    for call, step in sorted((event.call, event.step) for event, _ in others if event.step is not None):
        steps.setdefault(call, []).append(step)
    firsts: dict[object, Match] = {}
    for event, sure in openers:
        own = steps.get(event.call, [])
        place = None if event.step is None else (bisect_left(own, event.step), bisect_right(own, event.step))
        firsts.setdefault((event.call, place, sure), (event, sure))
    return list(firsts.values())


def _earliest(matches: Sequence[Match]) -> Iterator[Match]:
    """Leaves out what can't matter, as it follows a sure match."""
    first = next((event for event, sure in matches if sure is True), None)
    return (match for match in matches if first is None or order(first, match[0]) is not Order.AHEAD)


def _ahead(event: Event, other: Event, *, demanded: bool = False) -> Truth:
    """Tells whether `event` came first. Parallel calls meet no demanded order, and leave a forbidden one open."""
    found = order(event, other)
    if found is Order.UNKNOWN:
        return f"the record doesn't show the order of what happened in call {event.call or other.call}"
    if found is Order.PARALLEL and not demanded:
        if event.call == other.call:
            return f"call {event.call} ran programs side by side, so they have no order"
        return f"calls {event.call} and {other.call} were made at once, so they have no order"
    return found is Order.AHEAD
