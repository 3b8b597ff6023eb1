"""The scores that `harness score` last stored, and their trend."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.grade.scoring.history import HistoryEntry, PastScore, read_history
from harness.grade.scoring.model import ACTIVATION, AXES, MECHANICAL, TOP, AxisInfo, standing

MAX_ENTRIES = 30


class Point(NamedTuple):
    date: str
    value: float
    x: float
    y: float
    """Both are percentages, from the top left."""


@dataclass(frozen=True)
class Trend:
    top: int
    points: list[Point]

    @property
    def change(self) -> float:
        return round(self.points[-1].value - self.points[-2].value, 2) if len(self.points) > 1 else 0


@dataclass(frozen=True)
class ScoreRow:
    key: str
    score: PastScore
    mechanical: Trend

    @property
    def standing(self) -> str:
        return "" if self.score.total is None else standing(self.score.total)

    def is_judged(self, axis: str) -> bool:
        """Whether the score is a model's judgement."""
        is_measured = axis in MECHANICAL or (axis == "S3" and self.score.behaviour == "trials")
        return isinstance(self.score.axes.get(axis), int) and not is_measured


class ScoreTable(NamedTuple):
    kind: str
    axes: dict[str, AxisInfo]
    rows: list[ScoreRow]


@dataclass(frozen=True)
class Scores:
    latest: HistoryEntry | None = None
    trends: dict[str, Trend] = field(default_factory=dict)
    tables: list[ScoreTable] = field(default_factory=list)
    problem: str | None = None


def stored_scores(root: Path, only: Collection[str] | None) -> Scores:
    """A history that can't be read costs the page this section alone."""
    try:
        history = read_history(root)[-MAX_ENTRIES:]
    except HarnessError as error:
        return Scores(problem=str(error))
    if not history:
        return Scores()
    trends = {
        "Mean total": _trend(history, [entry.mean_total for entry in history], 100),
        "Mean of the mechanical axes": _trend(history, [entry.mechanical_mean for entry in history], TOP),
    }
    rows = sorted((_row(key, history) for key in history[-1].items if only is None or key in only), key=_weakness)
    tables = (_table(kind, axis, rows) for kind, axis in ACTIVATION.items())
    return Scores(history[-1], trends, [table for table in tables if table.rows])


def _row(key: str, history: Sequence[HistoryEntry]) -> ScoreRow:
    alone = [replace(entry, items={key: entry.items[key]} if key in entry.items else {}) for entry in history]
    return ScoreRow(key, history[-1].items[key], _trend(history, [entry.mechanical_mean for entry in alone], TOP))


def _weakness(row: ScoreRow) -> tuple[float, float]:
    points = row.mechanical.points
    return 100 if row.score.total is None else row.score.total, points[-1].value if points else TOP


def _table(kind: str, first_axis: str, rows: Sequence[ScoreRow]) -> ScoreTable:
    axes = {name: info for name, info in AXES.items() if name[0] == first_axis[0]}
    return ScoreTable(kind, axes, [row for row in rows if first_axis in row.score.axes])


def _trend(history: Sequence[HistoryEntry], values: Sequence[float | None], top: int) -> Trend:
    """The scale starts at zero, and a run that has no value leaves no point."""
    points = [
        Point(
            entry.date[:10], value, round(100 * index / max(len(history) - 1, 1), 1), round(100 - 100 * value / top, 1)
        )
        for index, (entry, value) in enumerate(zip(history, values, strict=True))
        if value is not None
    ]
    return Trend(top, points)
