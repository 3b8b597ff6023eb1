"""Scores a toolkit."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from harness.errors import ExitCode
from harness.evidence.effects import stored_name
from harness.grade.items import graded
from harness.grade.judging.assignments import Assignments
from harness.grade.scoring.behaviour import behaviour, triggering
from harness.grade.scoring.history import Regression, read_history, regressions
from harness.grade.scoring.judged import JudgedAxes
from harness.grade.scoring.model import (
    ACTIVATION,
    Axis,
    ItemScore,
    Mode,
    Scorecard,
    Weakness,
    backlog_of,
    mechanical,
    points_lost,
    standing,
    total_of,
)
from harness.grade.scoring.structure import hollowness, lint, model_tier, output_contract, structure, tool_grant
from harness.grade.scoring.upkeep import Integrity, economy
from harness.spec.config import ScoringPreset
from harness.toolkit.model import Component, Toolkit
from harness.verify.project import Project

_Rules = dict[str, Callable[[Toolkit, Component, ScoringPreset], Axis]]
_HOLLOW_LOSS = 3
_READ = {"skill": ("S3", "S6"), "agent": ("A1", "A6")}


def score_toolkit(
    toolkit: Toolkit, names: Sequence[str] | None = None, mode: Mode = "full", preset: ScoringPreset | None = None
) -> Scorecard:
    """Calls no model and writes nothing: the full mode reads the stored snapshots and judgements."""
    project = Project(toolkit)
    judged = JudgedAxes(Assignments(project), project.command("judge"))
    components, preset = graded(toolkit, names), preset or toolkit.config.grade.rules
    rules: dict[str, _Rules] = {
        "skill": {"S2": structure, "S4": economy, "S5": Integrity(toolkit, names)},
        "agent": {"A3": tool_grant, "A4": output_contract, "A5": model_tier},
    }
    items = tuple(_item(c, _axes(project, judged, c, rules[c.kind], mode, preset)) for c in components)
    warnings = tuple(found for component in components for found in lint(component.document))
    return Scorecard(mode, items, backlog_of(items), warnings, preset)


def _axes(
    project: Project, judged: JudgedAxes, component: Component, rules: _Rules, mode: Mode, preset: ScoringPreset
) -> dict[str, Axis]:
    read, document = _READ[component.kind], component.document
    if cause := document.problem or (document.frontmatter.lost and document.frontmatter.lost.text):
        evidence = Weakness(component.path, 1, f"it doesn't load: {cause}", f"See `{project.command('check')}`.")
        unloaded = Axis("unmeasurable", source="mechanical", evidence=(evidence,))
        return dict.fromkeys((*rules, *read, ACTIVATION[component.kind]), unloaded)
    axes = {name: rule(project.toolkit, component, preset) for name, rule in rules.items()}
    if preset == "general" and component.kind == "skill" and (hollow := hollowness(component)):
        axes = {name: mechanical((a.score or 0) - _HOLLOW_LOSS, [hollow, *a.evidence]) for name, a in axes.items()}
    axes[ACTIVATION[component.kind]] = judged.activation(component, measure=mode == "full")
    if mode == "mechanical":
        return axes | dict.fromkeys(read, Axis("skipped"))
    axes |= judged.readings(component, read)
    if component.kind == "skill":
        axes["S1"] = triggering(project, component, axes["S1"])
        axes["S3"] = behaviour(project, component, axes["S3"])
    return axes


def _item(component: Component, axes: dict[str, Axis]) -> ItemScore:
    axes = dict(sorted(axes.items()))
    losses = {name: lost for name, axis in axes.items() if (lost := points_lost(name, axis))}
    weakest = max(losses, key=losses.__getitem__, default=None)
    total, scores = total_of(axes), {name: axis.score for name, axis in axes.items()}
    return ItemScore(component.key, component.kind, component.path, axes, total, weakest, standing(total, scores))


class Scored(Struct, frozen=True):
    scorecard: Scorecard
    baseline: str | None
    """The date of the entry that it was held against. None if there is none that has any of its items."""
    regressions: list[Regression]
    new: tuple[str, ...] = ()
    """The items that the entry lacks, and that are so held to nothing."""
    by_former_rules: Scorecard | None = None
    """Today's files under the entry's preset, if that is another. Like is only ever compared with like."""

    def exit_code(self, *, ci: bool) -> ExitCode:
        if ci and self.regressions:
            return ExitCode.BROKEN
        return ExitCode.UNPROVEN if not self.scorecard.items or (ci and not self.baseline) else ExitCode.OK


def score_against_history(toolkit: Toolkit, names: Sequence[str] | None, mode: Mode) -> Scored:
    history = read_history(toolkit.root)
    scorecard = score_toolkit(toolkit, names, mode)
    last = history[-1] if history else None
    if not last or (names and not any(item.item in last.items for item in scorecard.items)):
        return Scored(scorecard, None, [])
    former = score_toolkit(toolkit, names, "mechanical", last.preset) if last.preset != scorecard.preset else None
    new = tuple(item.item for item in scorecard.items if stored_name(item.item) not in last.items)
    return Scored(scorecard, last.date, regressions(last, former or scorecard, whole=not names), new, former)
