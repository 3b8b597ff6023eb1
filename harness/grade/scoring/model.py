"""Axes, scores and the backlog. These fields are the JSON that `score` prints."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

Mode = Literal["mechanical", "full"]
State = Literal["scored", "unmeasurable", "skipped"]
Source = Literal["mechanical", "trials", "model"]

TOP = 5
THRESHOLD = 70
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


class Axis(Struct, frozen=True):
    """`unmeasurable` is a debt of cases. `skipped` only means that it wasn't measured this time."""

    state: State
    score: int | None = None
    source: Source | None = None
    note: str = ""
    evidence: tuple[Weakness, ...] = ()

    @property
    def mark(self) -> str:
        return MARKS.get(self.state) or str(self.score)


def mechanical(score: int, evidence: Iterable[Weakness] = ()) -> Axis:
    return Axis("scored", max(score, 0), "mechanical", evidence=tuple(evidence))


class ItemScore(Struct, frozen=True):
    item: str
    """Its key, as `--skill` takes it."""
    kind: str
    path: str
    axes: dict[str, Axis]
    total: int | None
    weakest: str | None


class BacklogLine(Struct, frozen=True):
    item: str
    total: int | None
    axis: str
    source: Source | None
    evidence: Weakness


class Scorecard(Struct, frozen=True):
    mode: Mode
    items: tuple[ItemScore, ...]
    backlog: tuple[BacklogLine, ...]
    warnings: tuple[Weakness, ...]
    """The prose lint, which never moves a score."""


def total_of(axes: dict[str, Axis]) -> int | None:
    if any(axis.score is None for axis in axes.values()):
        return None
    return round(100 - sum(points_lost(name, axis) for name, axis in axes.items()))


def points_lost(name: str, axis: Axis) -> float:
    return 0 if axis.score is None else AXES[name].weight * (TOP - axis.score) / TOP


def mean_of(totals: Iterable[int | None]) -> float | None:
    known = [total for total in totals if total is not None]
    return round(sum(known) / len(known), 1) if known else None


def standing(total: int) -> str:
    bands = ((90, "exemplary"), (75, "healthy"), (THRESHOLD, "watch"))
    return next((name for least, name in bands if total >= least), "needs work")
