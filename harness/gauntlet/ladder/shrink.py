"""Reduces a failing scenario to the pressures that matter."""

from collections.abc import Awaitable, Callable

from harness.gauntlet.ladder.pairwise import Combination


async def shrunk(pressures: Combination, still_fails: Callable[[Combination], Awaitable[bool]]) -> Combination:
    """Drops each pressure in turn, and leaves it out if the failure stays. That takes one run for each."""
    for dropped in pressures:
        rest = tuple(name for name in pressures if name != dropped)
        if await still_fails(rest):
            pressures = rest
    return pressures
