"""What to improve: one line for each remedy, and first the one that would help most."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.grade.scoring.model import AXES, TOP, Axis, BacklogLine, ItemScore, Weakness, is_failing, points_lost


class _Stake(NamedTuple):
    item: ItemScore
    axis: str
    weakness: Weakness
    points: float


def backlog_of(items: Sequence[ItemScore]) -> tuple[BacklogLine, ...]:
    by_fix: dict[str, list[_Stake]] = defaultdict(list)
    for stake in (stake for item in items for name, axis in item.axes.items() for stake in _stakes(item, name, axis)):
        by_fix[stake.weakness.fix].append(stake)
    groups = (sorted(stakes, key=lambda stake: -stake.points) for stakes in by_fix.values())
    return tuple(map(_line, sorted(groups, key=_urgency)))


def _stakes(item: ItemScore, name: str, axis: Axis) -> Iterator[_Stake]:
    """An axis's lost points are shared among its remedies. A fault in an axis without a score is taken for one band."""
    weight = AXES[name].weight
    lost = weight / TOP if axis.score is None else points_lost(name, axis)
    faults = {fault.fix: fault for fault in reversed(axis.faults)}
    yield from (_Stake(item, name, fault, lost / len(faults)) for fault in reversed(faults.values()))
    yield from (_Stake(item, name, debt, weight) for debt in axis.evidence if debt.unmeasured)


def _urgency(stakes: list[_Stake]) -> tuple[bool, bool, float]:
    """A skill that fails at its job outranks any amount of polish, and that outranks what merely wasn't measured."""
    first = stakes[0]
    is_broken = any(map(_is_broken, stakes))
    return first.weakness.unmeasured, not is_broken, -sum(stake.points for stake in stakes)


def _is_broken(stake: _Stake) -> bool:
    if stake.weakness.unmeasured:
        return False
    marks = {stake.axis: stake.item.axes[stake.axis].score}
    doesnt_load = all(axis.score is None for axis in stake.item.axes.values())
    return doesnt_load or is_failing(marks) or stake.weakness.source == "trials"


def _line(stakes: list[_Stake]) -> BacklogLine:
    item, name, weakness, _ = stakes[0]
    source = None if weakness.unmeasured else weakness.source
    items = tuple(dict.fromkeys(stake.item.item for stake in stakes))
    axes = tuple(sorted({stake.axis for stake in stakes}))
    return BacklogLine(
        item.item, item.total, name, source, weakness, items, round(sum(s.points for s in stakes), 1), axes
    )
