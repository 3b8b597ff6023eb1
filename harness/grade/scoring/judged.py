"""The axes that come from stored judgements. Nothing here calls a model."""

from harness.evidence.judgements import NOT_ASSESSED
from harness.grade.items import Collisions, Unassessable, key_line
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.results import JudgedLine, JudgeResult, reading_of
from harness.grade.scoring.model import TOP, Axis, Source, State, Weakness, activation_band
from harness.grade.triggers import floor_of
from harness.toolkit.model import Component

COLLISION_CAP = 3


class JudgedAxes:
    def __init__(self, assignments: Assignments, judge_command: str) -> None:
        self._assignments, self._command = assignments, judge_command
        self._collisions = Collisions(assignments.toolkit)

    def activation(self, component: Component, *, measure: bool) -> Axis:
        """Collisions and the floor need no model, so they show in either mode."""
        collisions = self._open_collisions(component)
        source: Source | None = "mechanical" if collisions else None
        if debt := self._debt(component):
            return Axis("unmeasurable", source=source, evidence=(*collisions, debt))
        if not measure:
            return Axis("skipped", source=source, evidence=collisions)
        result = reading_of(self._assignments, component, "triggers")
        if not (found := result.activation) or found.precision is None:
            return self._unjudged(component, result, collisions)
        score = min(
            activation_band(found.precision, found.recall or 0, found.false_positives or 0),
            COLLISION_CAP if collisions else TOP,
        )
        misses = (_miss(component, line) for line in result.lines if line.verdict in ("FAIL", "PARTIAL"))
        note = f"precision {found.precision:.2f}, recall {found.recall:.2f}, {found.ambiguous} ambiguous"
        return Axis("scored", score, "model", note, (*collisions, *misses), reading=score)

    def readings(self, component: Component, names: tuple[str, ...]) -> dict[str, Axis]:
        result = reading_of(self._assignments, component, "axes")
        axes = dict.fromkeys(names, self._unjudged(component, result))
        for line in result.lines:
            if line.citation and line.verdict != NOT_ASSESSED:
                score, (path, number) = int(line.verdict), (line.citation.path, line.citation.line)
                fault = Weakness(path, number, line.reason, line.fix or f"Mend {path}:{number}.", "model")
                axes[line.id] = Axis("scored", score, "model", "read-only", (fault,), reading=score)
            elif result.state == "fresh":
                evidence = Weakness(
                    component.path,
                    1,
                    line.reason,
                    line.fix or "Supply what the judge lacked.",
                    "model",
                    unmeasured=True,
                )
                axes[line.id] = Axis("unmeasurable", source="model", evidence=(evidence,))
        return axes

    def _unjudged(self, component: Component, result: JudgeResult, known: tuple[Weakness, ...] = ()) -> Axis:
        state: State = "unmeasurable" if result.state == "unassessable" else "skipped"
        fix = f"Run `{self._command} --mode {result.mode}`."
        fix = fix if state == "skipped" else f"Mend that. {fix}"
        evidence = (*known, Weakness(component.path, 1, result.reason or "", fix, unmeasured=True))
        return Axis(state, source="mechanical" if known else None, evidence=evidence)

    def _debt(self, component: Component) -> Weakness | None:
        try:
            floor = floor_of(self._assignments.triggers.of(component))
            problem = None if floor.sufficient else floor.shortfall
        except Unassessable as cause:
            problem = str(cause)
        fix = "Record cases with `triggers: true` and `triggers: false`, in your users' own words."
        if component.kind == "agent":
            fix = "Give it trigger cases from real use in evals/trigger-cases.json, with `source: user-prompt`."
        if not component.model_invocable:
            fix = "None is needed if that is meant, but the skill can have no total."
        return Weakness(component.path, key_line(component), problem, fix, unmeasured=True) if problem else None

    def _open_collisions(self, component: Component) -> tuple[Weakness, ...]:
        return tuple(
            Weakness(
                component.path,
                key_line(component),
                f"the description collides with {other.name}'s (likeness {likeness:.3f})",
                "Say in the description which requests are not for it, and name the one that should take them.",
            )
            for other, likeness in self._collisions.open_with(component)
        )


def _miss(component: Component, line: JudgedLine) -> Weakness:
    fix = f"Add its words to {component.name}'s description: as a trigger if it should win, else as an exclusion."
    return Weakness(component.path, key_line(component), f'"{line.text}": {line.reason}', fix, "model")
