"""Scores a toolkit, and ranks what to improve."""

from collections.abc import Callable, Sequence

from harness.grade.items import graded
from harness.grade.judging.assignments import Assignments
from harness.grade.scoring.agents import model_tier, output_contract, tool_grant
from harness.grade.scoring.behaviour import behaviour
from harness.grade.scoring.judged import JudgedAxes
from harness.grade.scoring.model import (
    ACTIVATION,
    TOP,
    Axis,
    BacklogLine,
    ItemScore,
    Mode,
    Scorecard,
    Weakness,
    points_lost,
    total_of,
)
from harness.grade.scoring.prose_lint import lint
from harness.grade.scoring.structure import structure
from harness.grade.scoring.upkeep import economy, integrity
from harness.toolkit.model import Component, Toolkit
from harness.verify.assessor import Assessor

_MECHANICAL: dict[str, dict[str, Callable[[Toolkit, Component], Axis]]] = {
    "skill": {"S2": structure, "S4": economy, "S5": integrity},
    "agent": {"A3": tool_grant, "A4": output_contract, "A5": model_tier},
}
_READ = {"skill": ("S3", "S6"), "agent": ("A1", "A6")}


def score_toolkit(toolkit: Toolkit, names: Sequence[str] | None = None, mode: Mode = "full") -> Scorecard:
    """Calls no model and writes nothing: the full mode reads the stored snapshots and judgements."""
    assessor = Assessor(toolkit)
    judged = JudgedAxes(Assignments(assessor), assessor.command("judge"))
    components = graded(toolkit, names)
    items = tuple(_item(component, _axes(assessor, judged, component, mode)) for component in components)
    tasks = filter(None, map(_task, sorted(items, key=_urgency)))
    # What is known to be wrong comes before what merely wasn't measured.
    backlog = tuple(sorted(tasks, key=lambda task: task.source is None))
    return Scorecard(mode, items, backlog, tuple(found for c in components for found in lint(c.document)))


def _axes(assessor: Assessor, judged: JudgedAxes, component: Component, mode: Mode) -> dict[str, Axis]:
    rules, read = _MECHANICAL[component.kind], _READ[component.kind]
    document = component.document
    if cause := document.problem or (document.frontmatter.lost and document.frontmatter.lost.text):
        evidence = Weakness(component.path, 1, f"it doesn't load: {cause}", f"See `{assessor.command('check')}`.")
        unloaded = Axis("unmeasurable", source="mechanical", evidence=(evidence,))
        return dict.fromkeys((*rules, *read, ACTIVATION[component.kind]), unloaded)
    axes = {name: rule(assessor.toolkit, component) for name, rule in rules.items()}
    axes[ACTIVATION[component.kind]] = judged.activation(component, measure=mode == "full")
    if mode == "mechanical":
        return axes | dict.fromkeys(read, Axis("skipped"))
    axes |= judged.readings(component, read)
    if component.kind == "skill" and (measured := behaviour(assessor, component)):
        axes["S3"] = measured
    return axes


def _item(component: Component, axes: dict[str, Axis]) -> ItemScore:
    axes = dict(sorted(axes.items()))
    losses = {name: lost for name, axis in axes.items() if (lost := points_lost(name, axis))}
    weakest = max(losses, key=losses.__getitem__, default=None)
    return ItemScore(component.key, component.kind, component.path, axes, total_of(axes), weakest)


def _urgency(item: ItemScore) -> tuple[float, int]:
    """The most points lost first, which for a whole score is the lowest total. Then the weaker activation."""
    activation = item.axes[ACTIVATION[item.kind]].score
    lost = sum(points_lost(name, axis) for name, axis in item.axes.items())
    return -lost, TOP if activation is None else activation


def _task(item: ItemScore) -> BacklogLine | None:
    unscored = [name for name, axis in item.axes.items() if axis.score is None and axis.evidence]
    name = item.weakest or min(unscored, key=lambda name: item.axes[name].state == "skipped", default=None)
    if name is None:
        return None
    axis = item.axes[name]
    return BacklogLine(item.item, item.total, name, axis.source, axis.evidence[0])
