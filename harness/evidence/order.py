"""Which of two events came first."""

from enum import Enum, auto
from functools import cache

from harness.evidence.events import Called, Event, Loaded, Shown, Spawned


class Order(Enum):
    AHEAD = auto()
    BEHIND = auto()
    PARALLEL = auto()
    """The model made both calls at once, so neither could depend on the other."""
    UNKNOWN = auto()


def order(event: Event, other: Event) -> Order:
    """Where `event` stands, seen from `other`. No event is ahead of itself."""
    if event is other:
        return Order.BEHIND
    if event.call == other.call:
        return _within_a_call(event, other)
    here, there = _place(event.call), _place(other.call)
    if here is None or there is None:
        return Order.UNKNOWN
    if not here or not there:
        return _ahead_if(not here)
    for depth, ((turn, call), (other_turn, other_call)) in enumerate(zip(here, there, strict=False), 1):
        if turn != other_turn:
            return _ahead_if(turn < other_turn)
        if call != other_call:
            if not call or not other_call:
                return _ahead_if(call < other_call)
            # The results of a turn's calls go to the model together, once they are all there.
            late, other_late = (isinstance(e, Shown) and len(p) == depth for e, p in ((event, here), (other, there)))
            return Order.PARALLEL if late == other_late else _ahead_if(other_late)
    # One belongs to the call that started the other's agent.
    outer = event if len(here) < len(there) else other
    if isinstance(outer, Called | Spawned | Loaded | Shown):
        return _ahead_if((outer is event) != isinstance(outer, Shown))
    return Order.UNKNOWN


def _within_a_call(event: Event, other: Event) -> Order:
    if event.step is not None and other.step is not None and event.step != other.step:
        return _ahead_if(event.step < other.step)
    rank, other_rank = (isinstance(each, Shown) - isinstance(each, Called) for each in (event, other))
    return Order.UNKNOWN if rank == other_rank else _ahead_if(rank < other_rank)


def _ahead_if(condition: bool) -> Order:
    return Order.AHEAD if condition else Order.BEHIND


@cache
def _place(call: str) -> tuple[tuple[int, int], ...] | None:
    """The turn and the call, in each conversation from the main one down."""
    try:
        parts = (part.split(".") for part in call.split("/") if part)
        return tuple((int(turn), int(number)) for turn, number in parts)
    except ValueError:
        return None
