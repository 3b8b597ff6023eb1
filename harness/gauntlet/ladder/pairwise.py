"""Chooses which pressures each scenario combines."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, count, islice

from harness.gauntlet.state import digest
from harness.spec.pressures import Pressure

Combination = tuple[str, ...]
Pair = frozenset[str]


def combinations_for(pressures: Mapping[str, Pressure], tier: int, limit: int, seed: object) -> list[Combination]:
    """Fewer than `limit` once there is nothing new to try. Tier 1 starts with the control, and combines nothing."""
    if tier == 1:
        alone = _shuffled((name for name, pressure in pressures.items() if pressure.tier == 1), seed)
        return [(), *((name,) for name in alone)][:limit]
    return list(islice(_covering(pressures, tier, seed), limit))


def pairs_in(combination: Iterable[str]) -> set[Pair]:
    return set(map(frozenset, combinations(combination, 2)))


def possible_pairs(pressures: Mapping[str, Pressure], tiers: int) -> set[Pair]:
    names = [name for name, pressure in pressures.items() if 1 < pressure.tier <= tiers]
    return {pair for pair in pairs_in(names) if len({_axis(name, pressures) for name in pair}) == 2}


def _covering(pressures: Mapping[str, Pressure], tier: int, seed: object) -> Iterator[Combination]:
    """The tier's own pressures lead in turn, so each is tried before any is tried twice."""
    leads = _shuffled((name for name, pressure in pressures.items() if pressure.tier == tier), seed)
    uncovered = possible_pairs(pressures, tier) - possible_pairs(pressures, tier - 1)
    tried: set[str] = set()
    for turn in count():
        if not uncovered and tried == set(leads):
            return
        lead = leads[turn % len(leads)]
        chosen = _partners(lead, pressures, uncovered, (seed, turn))
        if len(chosen) > 1 or lead not in tried:
            tried.update(name for name in chosen if name in leads)
            uncovered -= pairs_in(chosen)
            yield tuple(sorted(chosen, key=lambda name: (pressures[name].tier, name)))


def _partners(lead: str, pressures: Mapping[str, Pressure], uncovered: set[Pair], seed: object) -> list[str]:
    """From each other axis, a pressure that the lead hasn't met yet."""
    chosen = {_axis(lead, pressures): lead}
    for name in _shuffled(pressures, seed):
        if frozenset((lead, name)) in uncovered:
            chosen.setdefault(_axis(name, pressures), name)
    return list(chosen.values())


def _axis(name: str, pressures: Mapping[str, Pressure]) -> str:
    return pressures[name].axis or name


def _shuffled(names: Iterable[str], seed: object) -> list[str]:
    """By digest, because `random` doesn't promise the same order in every version of Python."""
    return sorted(names, key=lambda name: digest(seed, name))
