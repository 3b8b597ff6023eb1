"""Puts together what the judge is asked in each mode."""

import re
from functools import cache, cached_property
from typing import TYPE_CHECKING

from harness.evidence.effects import stored_name
from harness.evidence.judgements import NOT_ASSESSED, Mode, question_id
from harness.grade.collisions import jaccard
from harness.grade.items import Unassessable, description_of, field_of
from harness.grade.judging.bands import BANDS
from harness.grade.judging.exhibits import Contexts, description_exhibit
from harness.grade.judging.model import NOBODY, Assignment, Criterion
from harness.grade.judging.own_spec import own_spec
from harness.grade.sources.catalog import Catalog
from harness.grade.sources.triggers import Triggers
from harness.toolkit.model import Component
from harness.verify.project import Project

if TYPE_CHECKING:
    from harness.lint.findings import SkillVerdict

VOTES = 3
NEAREST_SIBLINGS = 5
MAX_QUESTIONS = 1000

# Asked of every skill that has a written spec, unless a protocol line of its spec matches the pattern.
_PROTOCOL_FLOOR = {
    r"may i write|ask.* before .*writ": "Asks for approval before it writes any file",
    r"(?:present|show).* before": "Presents its findings before it asks for approval",
    r"next.step|hand-?off|follow-up": "Ends with a recommended next step",
    r"auto-creat|without .*(?:approval|confirmation)": "Creates no file without approval",
}


class Assignments:
    def __init__(self, project: Project) -> None:
        self.project, self.toolkit = project, project.toolkit
        self._words = cache(_words)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.toolkit)

    @cached_property
    def triggers(self) -> Triggers:
        return Triggers(self.toolkit)

    @cached_property
    def static_verdicts(self) -> dict[str, "SkillVerdict"]:
        """Those of `check --preset studio`, by key."""
        from harness.lint.engine import studio_verdicts

        return {found.skill: found for found in studio_verdicts(self.toolkit)}

    def of(self, component: Component, mode: Mode) -> Assignment:
        """Raises Unassessable if there is nothing to ask."""
        if stored_name(component.key) != component.key:
            raise Unassessable("its name isn't valid UTF-8")
        build = {"spec": self._spec, "category": self._category, "triggers": self._triggers, "axes": self._axes}[mode]
        assignment = build(component)
        if (count := len(assignment.questions)) > MAX_QUESTIONS:
            raise Unassessable(f"it has {count:,} things to judge, and the limit is {MAX_QUESTIONS:,}")
        return assignment

    def _spec(self, component: Component) -> Assignment:
        spec = self.catalog.spec(component) if self.catalog.exists else own_spec(self.project, component)
        protocol = list(spec.protocol)
        if component.kind == "skill" and self.catalog.exists:
            listed = "\n".join(protocol)
            protocol += (line for pattern, line in _PROTOCOL_FLOOR.items() if not re.search(pattern, listed, re.I))
        questions = _numbered("static", "Static assertions", spec.static)
        background = {}
        for number, case in enumerate(spec.cases, 1):
            group = case.title if case.title not in background else f"{case.title} ({number})"
            background[group] = case.text
            lines = [f"{check.variant}: {check.text}" if check.variant else check.text for check in case.checks]
            questions += _numbered(f"case{number}", group, lines)
        questions += _numbered("protocol", "Protocol compliance", protocol)
        verdicts = ("PASS", "PARTIAL", "FAIL", NOT_ASSESSED)
        return Assignment(component, "spec", self._contexts.of(component), questions, verdicts, background)

    def _category(self, component: Component) -> Assignment:
        category = self.catalog.category(component)
        questions = _numbered("metric", "Rubric", category.metrics)
        verdicts = ("PASS", "WARN", "FAIL", NOT_ASSESSED)
        background = {"Rubric": category.text}
        # A metric that asks for the static checks gets their result, and no guess at it.
        if component.kind == "skill" and any("static" in metric.lower() for metric in category.metrics):
            static = self.static_verdicts[component.key]
            broken = ", ".join(static.rules) or "none"
            background["Rubric"] += f"\n\nThe static checks were run: {static.verdict.value}. Not met: {broken}."
        return Assignment(component, "category", self._contexts.of(component), questions, verdicts, background)

    def _triggers(self, component: Component) -> Assignment:
        """The ids and their order come from the prompts alone, so they give away nothing of what is expected."""
        triggers = tuple(self.triggers.of(component))
        questions = sorted(Criterion(question_id(t.prompt), "Prompts", t.prompt) for t in triggers)
        if not description_of(component):
            raise Unassessable("it has no description that loads")
        exhibits = [description_exhibit(rival) for rival in field_of(self.toolkit, component) if description_of(rival)]
        verdicts = (*dict.fromkeys(exhibit.name for exhibit in exhibits), NOBODY)
        return Assignment(component, "triggers", exhibits, questions, verdicts, {}, VOTES, triggers)

    def _axes(self, component: Component) -> Assignment:
        own = self._words(component)
        others = [other for other in field_of(self.toolkit, component) if other is not component]
        nearest = sorted(others, key=lambda other: (-jaccard(own, self._words(other)), other.key))[:NEAREST_SIBLINGS]
        exhibits = [*self._contexts.of(component), *map(description_exhibit, nearest)]
        questions = [Criterion(axis, "Axes", text) for axis, text in BANDS[component.kind].items()]
        return Assignment(component, "axes", exhibits, questions, (*"012345", NOT_ASSESSED), {})

    @cached_property
    def _contexts(self) -> Contexts:
        return Contexts(self.project.graph, self.catalog.folder)


def _numbered(prefix: str, group: str, lines: list[str]) -> list[Criterion]:
    return [Criterion(f"{prefix}.{number}", group, line) for number, line in enumerate(lines, 1)]


def _words(component: Component) -> set[str]:
    return set(re.findall(r"\w{4,}", description_of(component).lower()))
