"""Scores a toolkit. A mechanical axis is a table of the points that each broken rule takes off."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import ExitCode
from harness.evidence.paths import stored_name
from harness.grade.items import findings_by_item, graded, key_line
from harness.grade.scoring import rules
from harness.grade.scoring.history import Regression, read_history, regressions
from harness.grade.scoring.measured import JudgedAxes, behaviour, triggering
from harness.grade.scoring.model import (
    ACTIVATION,
    TOP,
    Axis,
    ItemScore,
    Mode,
    Scorecard,
    Weakness,
    backlog_of,
    points_lost,
    standing,
)
from harness.lint.catalogue import REFERENTIAL
from harness.lint.findings import Finding, Severity
from harness.spec.config import ScoringPreset
from harness.toolkit.model import Component, Toolkit
from harness.verify.project import Project

Points = Mapping[str, int]
_REFERENCES = dict.fromkeys(REFERENTIAL.names(), 1)
"""Doubled for an error."""
_STRUCTURE = dict.fromkeys(("name-mismatch", "long-body", "huge-body", "forced-load", "unused-reference"), 1)
_ECONOMY = {"long-body": 2, "huge-body": 3, "long-description": 1}
_TOOLS = {"every-tool": 4, "reader-can-write": 2}
POINTS: dict[ScoringPreset, dict[str, Points]] = {
    "general": {
        "S2": _STRUCTURE | {"missing-metadata": 1, "empty-body": 3},
        "S4": _ECONOMY | {"heavy-body": 1, "empty-body": 3},
        "S5": _REFERENCES | {"dead-pointer": 1, "empty-body": 3},
        "A3": _TOOLS,
        "A4": {"no-report": 4},
        "A5": {"invalid-value": 3},
    },
    "ywc": {
        "S2": _STRUCTURE | {"house-style": 1, "missing-readme": 1},
        "S4": _ECONOMY | {"tiny-reference": 1},
        "S5": {"dead-link": 1, "dead-pointer": 1, "missing-readme": TOP},
        "A3": _TOOLS,
        "A4": {"no-status": 3, "no-report": 4},
        "A5": {"loose-model": 1, "strong-model": 2, "weak-model": 3, "no-model": TOP},
    },
}
_OWN_RULES: dict[ScoringPreset, dict[str, Callable[[Toolkit, Component], rules.Faults]]] = {
    "general": {"skill": rules.general_skill, "agent": rules.general_agent},
    "ywc": {"skill": rules.ywc_skill, "agent": rules.ywc_agent},
}
_MECHANICAL = {"skill": ("S2", "S4", "S5"), "agent": ("A3", "A4", "A5")}
_READ = {"skill": ("S3", "S6"), "agent": ("A1", "A6")}


def score_toolkit(toolkit: Toolkit, names: Sequence[str] | None = None, mode: Mode = "full") -> Scorecard:
    """Scores each item. It calls no model and writes nothing: the full mode reads stored snapshots and judgements."""
    project, preset = Project(toolkit), toolkit.config.grade.rules
    judged = JudgedAxes(project)
    findings = findings_by_item(toolkit, names, {rule for points in POINTS[preset].values() for rule in points})
    components = graded(toolkit, names)
    items = tuple(_item(c, _axes(project, judged, c, findings[c], mode)) for c in components)
    warnings = tuple(found for component in components for found in rules.vague_advice(component.document))
    return Scorecard(mode, items, backlog_of(items), warnings, preset)


def _mechanical_axes(toolkit: Toolkit, component: Component, findings: list[Finding]) -> Iterator[tuple[str, Axis]]:
    preset = toolkit.config.grade.rules
    own = _OWN_RULES[preset][component.kind](toolkit, component)
    faults = [*_from_check(component, findings), *((rule, 1, weakness) for rule, weakness in own)]
    for name in _MECHANICAL[component.kind]:
        points = POINTS[preset][name]
        lost = sum(points.get(rule, 0) * times for rule, times, _ in faults)
        if lost and (preset, name) == ("ywc", "S2"):
            lost = _as_share(lost, toolkit)
        evidence = tuple(weakness for rule, _, weakness in faults if rule in points)
        yield name, Axis("scored", max(TOP - lost, 0), "mechanical", evidence=evidence)


def _from_check(component: Component, findings: list[Finding]) -> Iterator[tuple[str, int, Weakness]]:
    """Gives each rule's gravest finding, with the number of times that its points count."""
    first: dict[str, Finding] = {}
    for found in sorted(findings, key=lambda found: found.severity is not Severity.ERROR):
        # That rule reads every key, and only the model is scored.
        if found.rule != "invalid-value" or found.line == key_line(component, "model"):
            first.setdefault(found.rule, found)
    for rule, found in first.items():
        times = 2 if rule in _REFERENCES and found.severity is Severity.ERROR else 1
        fix = f"Mend each `{rule}` that `harness check` lists."
        yield rule, times, Weakness(found.path, found.line, found.message, fix)


def _as_share(broken: int, toolkit: Toolkit) -> int:
    """The points that `ywc` takes off for structure: the share of its rules that are broken, and at least 1."""
    style = toolkit.config.grade.style
    optional = (style.description_prefix, style.description_scripts, style.opening, style.readmes)
    count = TOP + sum(map(bool, optional)) + len(style.tables)
    return max(1, TOP - round(TOP * (count - broken) / count))


def _axes(
    project: Project, judged: JudgedAxes, component: Component, findings: list[Finding], mode: Mode
) -> dict[str, Axis]:
    read, document = _READ[component.kind], component.document
    if cause := document.problem or (document.frontmatter.lost and document.frontmatter.lost.text):
        evidence = Weakness(component.path, 1, f"it doesn't load: {cause}", f"See `{project.command('check')}`.")
        unloaded = Axis("unmeasurable", source="mechanical", evidence=(evidence,))
        return dict.fromkeys((*_MECHANICAL[component.kind], *read, ACTIVATION[component.kind]), unloaded)
    axes = dict(_mechanical_axes(project.toolkit, component, findings))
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
    scores = {name: axis.score for name, axis in axes.items()}
    total = None if None in scores.values() else round(100 - sum(losses.values()))
    item = ItemScore(component.key, component.kind, component.path, axes, total, weakest, standing(total, scores))
    if (read := axes.get("S3")) and read.reading is not None and read.measured is None:
        as_read = axes | {"S3": Axis("scored", read.reading)}
        if all(axis.score is not None for axis in as_read.values()):
            return replace(item, total_as_read=round(100 - sum(points_lost(*each) for each in as_read.items())))
    return item


class Scored(Struct, frozen=True):
    scorecard: Scorecard
    baseline: str | None
    """The date of the history's last entry. None if that has another preset, or none of its items."""
    regressions: list[Regression]
    new: tuple[str, ...] = ()
    """The items that the entry lacks, and that are so held to nothing."""

    def exit_code(self, *, ci: bool) -> ExitCode:
        if ci and self.regressions:
            return ExitCode.BROKEN
        return ExitCode.UNPROVEN if not self.scorecard.items or (ci and not self.baseline) else ExitCode.OK


def score_against_history(toolkit: Toolkit, names: Sequence[str] | None, mode: Mode) -> Scored:
    history = read_history(toolkit.root)
    scorecard = score_toolkit(toolkit, names, mode)
    last = history[-1] if history else None
    is_unknown = last and names and not any(item.item in last.items for item in scorecard.items)
    if not last or last.preset != scorecard.preset or is_unknown:
        return Scored(scorecard, None, [])
    new = tuple(item.item for item in scorecard.items if stored_name(item.item) not in last.items)
    return Scored(scorecard, last.date, regressions(last, scorecard, whole=not names), new)
