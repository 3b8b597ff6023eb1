"""The scores that `harness score` last stored, and their trend."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.gauntlet.defects import Defect, unresolved
from harness.grade.scoring.history import HistoryEntry, PastScore, read_history
from harness.grade.scoring.model import ACTIVATION, AXES, MECHANICAL, TOP, AxisInfo, standing
from harness.verify.project import Project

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
    change: float = 0
    """Since the point before, under the same rules."""


@dataclass(frozen=True)
class ScoreRow:
    key: str
    score: PastScore
    mechanical: Trend

    @property
    def standing(self) -> str:
        return standing(self.score.total, self.score.axes) or ""

    def is_judged(self, axis: str) -> bool:
        """Whether the score is a model's judgement."""
        sources = {"S1": self.score.activation, "S3": self.score.behaviour}
        is_measured = axis in MECHANICAL or sources.get(axis) == "trials"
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
    defects: Sequence[Defect] = ()
    """Those that are open."""


def stored_scores(project: Project, only: Collection[str] | None) -> Scores:
    """A history or a defect log that can't be read costs the page this section alone."""
    root = project.toolkit.root
    try:
        history = read_history(root)[-MAX_ENTRIES:]
        left = unresolved(project, None)
    except HarnessError as error:
        return Scores(problem=str(error))
    defects = [each for each in left if only is None or each.skill in only]
    if not history:
        return Scores(defects=defects)
    trends = {
        "Mean total": _trend(history, lambda entry: entry.mean_total, 100),
        "Mean of the mechanical axes": _trend(history, lambda entry: entry.mechanical_mean, TOP),
    }
    rows = sorted((_row(key, history) for key in history[-1].items if only is None or key in only), key=_weakness)
    tables = (_table(kind, axis, rows) for kind, axis in ACTIVATION.items())
    return Scores(history[-1], trends, [table for table in tables if table.rows], defects=defects)


def _row(key: str, history: Sequence[HistoryEntry]) -> ScoreRow:
    def own(entry: HistoryEntry) -> float | None:
        return replace(entry, items={key: entry.items[key]}).mechanical_mean if key in entry.items else None

    return ScoreRow(key, history[-1].items[key], _trend(history, own, TOP))


def _weakness(row: ScoreRow) -> tuple[float, float]:
    points = row.mechanical.points
    return 100 if row.score.total is None else row.score.total, points[-1].value if points else TOP


def _table(kind: str, first_axis: str, rows: Sequence[ScoreRow]) -> ScoreTable:
    axes = {name: info for name, info in AXES.items() if name[0] == first_axis[0]}
    return ScoreTable(kind, axes, [row for row in rows if first_axis in row.score.axes])


def _trend(history: Sequence[HistoryEntry], measure: Callable[[HistoryEntry], float | None], top: int) -> Trend:
    """The scale starts at zero, and a run that has no value leaves no point."""
    known = [(index, entry, value) for index, entry in enumerate(history) if (value := measure(entry)) is not None]
    width = max(len(history) - 1, 1)
    points = [
        Point(entry.date[:10], value, round(100 * index / width, 1), round(100 - 100 * value / top, 1))
        for index, entry, value in known
    ]
    if len(known) < 2 or known[-1][1].preset != known[-2][1].preset:
        return Trend(top, points)
    return Trend(top, points, round(points[-1].value - points[-2].value, 2))
