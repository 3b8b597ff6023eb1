"""Axes, scores and the backlog. These fields are the JSON that `score` prints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.spec.config import ScoringPreset

Mode = Literal["mechanical", "full"]
State = Literal["scored", "unmeasurable", "skipped"]
Source = Literal["mechanical", "trials", "model"]

TOP = 5
THRESHOLD = 70
FAILING = 2
"""With this for behaviour, or less, a skill needs work whatever its total."""
MARKS = {"unmeasurable": "?", "skipped": "·"}


class AxisInfo(NamedTuple):
    title: str
    weight: int


AXES = {
    "S1": AxisInfo("activation", 30),
    "S2": AxisInfo("structure", 15),
    "S3": AxisInfo("behaviour", 20),
    "S4": AxisInfo("token economy", 10),
    "S5": AxisInfo("integrity", 15),
    "S6": AxisInfo("catalog fit", 10),
    "A1": AxisInfo("role", 20),
    "A2": AxisInfo("dispatch", 25),
    "A3": AxisInfo("tool grant", 15),
    "A4": AxisInfo("output contract", 15),
    "A5": AxisInfo("model tier", 15),
    "A6": AxisInfo("prompt", 10),
}
MECHANICAL = ("S2", "S4", "S5", "A3", "A4", "A5")
ACTIVATION = {"skill": "S1", "agent": "A2"}


class Weakness(Struct, frozen=True):
    path: str
    line: int
    problem: str
    fix: str
    """The backlog has one line for all that share it."""
    source: Source = "mechanical"
    unmeasured: bool = False
    """It is no fault, only what keeps the axis from being measured."""


class Axis(Struct, frozen=True):
    """`unmeasurable` is a debt of cases. `skipped` only means that it wasn't measured this time."""

    state: State
    score: int | None = None
    source: Source | None = None
    note: str = ""
    evidence: tuple[Weakness, ...] = ()
    measured: int | None = None
    """What the trials alone give."""
    reading: int | None = None
    """What the judge alone gives."""

    @property
    def faults(self) -> tuple[Weakness, ...]:
        return tuple(found for found in self.evidence if not found.unmeasured) if self.score != TOP else ()

    @property
    def mark(self) -> str:
        return MARKS.get(self.state) or str(self.score)


def lower_of(measured: Axis, reading: Axis) -> Axis:
    """Takes the lower of the judge's score and that of the trials, if they have one, and shows both."""
    trials = measured.note + ("" if measured.score is None else f" ({measured.score})")
    note = ", and ".join(filter(None, (trials, f"the judge reads it as {reading.score}")))
    lower = measured if measured.score is not None and measured.score <= (reading.score or 0) else reading
    evidence = (*measured.faults, *reading.faults)
    return replace(lower, note=note, evidence=evidence, measured=measured.score, reading=reading.score)


def activation_band(precision: float, recall: float, false_positives: int) -> int:
    band = sum(min(precision, recall) >= least for least in (0.0, 0.6, 0.8, 0.9, 0.95))
    return min(band, TOP - 1) if false_positives > 1 else band


class ItemScore(Struct, frozen=True):
    item: str
    """Its key, as `--skill` takes it."""
    kind: str
    path: str
    axes: dict[str, Axis]
    total: int | None
    weakest: str | None
    standing: str | None = None
    total_as_read: int | None = None
    """The total that the judge's reading of its behaviour would give, where too few trials were run."""


class BacklogLine(Struct, frozen=True):
    item: str
    total: int | None
    axis: str
    source: Source | None
    evidence: Weakness
    items: tuple[str, ...] = ()
    """All that have this cause. The fields above are those of the first, which loses most by it."""
    points: float = 0
    """What they lose by it together or, if it is a want of measurement, what can't be awarded."""
    axes: tuple[str, ...] = ()


class Scorecard(Struct, frozen=True):
    mode: Mode
    items: tuple[ItemScore, ...]
    backlog: tuple[BacklogLine, ...]
    warnings: tuple[Weakness, ...]
    """The prose lint, which never moves a score."""
    preset: ScoringPreset = "general"


def points_lost(name: str, axis: Axis) -> float:
    return 0 if axis.score is None else AXES[name].weight * (TOP - axis.score) / TOP


def mean_of(totals: Iterable[int | None]) -> float | None:
    known = [total for total in totals if total is not None]
    return round(sum(known) / len(known), 1) if known else None


def standing(total: int | None, scores: Mapping[str, int | str | None]) -> str | None:
    """Names the band of a total. Failing behaviour overrides it, or a tidy skill that does harm would be healthy."""
    if isinstance(behaviour := scores.get("S3"), int) and behaviour <= FAILING:
        return "needs work"
    if total is None:
        return None
    bands = ((90, "exemplary"), (75, "healthy"), (THRESHOLD, "watch"))
    return next((name for least, name in bands if total >= least), "needs work")


class _Loss(NamedTuple):
    item: ItemScore
    axis: str
    weakness: Weakness
    points: float


def backlog_of(items: Sequence[ItemScore]) -> tuple[BacklogLine, ...]:
    by_fix: dict[str, list[_Loss]] = defaultdict(list)
    for loss in (loss for item in items for name, axis in item.axes.items() for loss in _losses(item, name, axis)):
        by_fix[loss.weakness.fix].append(loss)
    groups = (sorted(losses, key=lambda loss: -loss.points) for losses in by_fix.values())
    return tuple(map(_line, sorted(groups, key=_urgency)))


def _losses(item: ItemScore, name: str, axis: Axis) -> Iterator[_Loss]:
    """Shares an axis's lost points among its remedies. A fault in an axis without a score is taken for one band."""
    weight = AXES[name].weight
    lost = weight / TOP if axis.score is None else points_lost(name, axis)
    faults = {fault.fix: fault for fault in reversed(axis.faults)}
    yield from (_Loss(item, name, fault, lost / len(faults)) for fault in reversed(faults.values()))
    yield from (_Loss(item, name, debt, weight) for debt in axis.evidence if debt.unmeasured)


def _urgency(losses: list[_Loss]) -> tuple[bool, bool, float]:
    """Sorts a skill that fails at its job first, then polish, then what merely wasn't measured."""
    return losses[0].weakness.unmeasured, not any(map(_is_broken, losses)), -sum(loss.points for loss in losses)


def _is_broken(loss: _Loss) -> bool:
    score = loss.item.axes[loss.axis].score
    is_failing = loss.axis == "S3" and score is not None and score <= FAILING
    doesnt_load = all(axis.score is None for axis in loss.item.axes.values())
    return not loss.weakness.unmeasured and (doesnt_load or is_failing or loss.weakness.source == "trials")


def _line(losses: list[_Loss]) -> BacklogLine:
    item, name, weakness, _ = losses[0]
    source = None if weakness.unmeasured else weakness.source
    items = tuple(dict.fromkeys(loss.item.item for loss in losses))
    points, axes = round(sum(loss.points for loss in losses), 1), tuple(sorted({loss.axis for loss in losses}))
    return BacklogLine(item.item, item.total, name, source, weakness, items, points, axes)
