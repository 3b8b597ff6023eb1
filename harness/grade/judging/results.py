"""Reads stored judgements, for free. These fields are the JSON that `judge` prints."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import ExitCode
from harness.evidence.codec import Damaged, NewerFormat
from harness.evidence.fingerprint import changed_inputs
from harness.grade.items import Unassessable
from harness.grade.judging.activation import Activation, activation_of, ballots_of
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import NOT_ASSESSED, Assignment, Citation, Judgement, Mode
from harness.grade.judging.store import read_judgement
from harness.toolkit.model import Component

RANK = ("FAIL", "PARTIAL", "WARN", NOT_ASSESSED, "PASS")

State = Literal["unassessable", "missing", "damaged", "stale", "incomplete", "fresh"]


class Line(Struct, frozen=True):
    id: str
    group: str
    text: str
    verdict: str
    reason: str
    citation: Citation | None = None
    fix: str = ""


class Result(Struct, frozen=True):
    item: str
    mode: Mode
    state: State
    verdict: str = NOT_ASSESSED
    reason: str | None = None
    source: Literal["model"] | None = None
    models: tuple[str, ...] = ()
    date: str | None = None
    groups: dict[str, str] = {}
    """The worst verdict of each case or list."""
    lines: tuple[Line, ...] = ()
    activation: Activation | None = None


def worst(verdicts: Iterable[str]) -> str:
    """An axis's band is neither a pass nor a failure."""
    return min((verdict for verdict in verdicts if verdict in RANK), key=RANK.index, default="SCORED")


def exit_code(results: list[Result]) -> ExitCode:
    if any(result.verdict == "FAIL" for result in results):
        return ExitCode.BROKEN
    verdicts = {result.verdict for result in results} | {line.verdict for result in results for line in result.lines}
    return ExitCode.OK if results and NOT_ASSESSED not in verdicts else ExitCode.UNPROVEN


def look_up(assignments: Assignments, component: Component, mode: Mode) -> tuple[Result, Judgement | None]:
    """The stored judgement comes too, if it holds for today's files."""
    try:
        assignment = assignments.of(component, mode)
        judgement = read_judgement(assignments.toolkit, component.key, mode)
    except (Unassessable, NewerFormat) as cause:
        return Result(component.key, mode, "unassessable", reason=str(cause)), None
    except Damaged as damage:
        return Result(component.key, mode, "damaged", reason=str(damage)), None
    if judgement is None:
        return Result(component.key, mode, "missing", reason="it was never judged"), None
    if changes := changed_inputs(judgement.inputs, assignment.inputs):
        reason = "stale: " + "; ".join(changes[:3]) + (f"; and {len(changes) - 3} more" if changes[3:] else "")
        return Result(component.key, mode, "stale", reason=reason, date=judgement.date), None
    return result_of(assignments, assignment, judgement), judgement


def result_of(assignments: Assignments, assignment: Assignment, judgement: Judgement) -> Result:
    fault = next((answer.reason for answer in judgement.answers if answer.fault), None)
    state: State = "incomplete" if fault else "fresh"
    if all(answer.fault for answer in judgement.answers):
        return Result(judgement.item, judgement.mode, state, reason=fault)
    result = Result(
        judgement.item, judgement.mode, state, NOT_ASSESSED, fault, "model", judgement.models, judgement.date
    )
    if assignment.mode == "triggers":
        return _with_votes(result, assignments, assignment.component, judgement)
    questions = {question.id: question for question in assignment.questions}
    lines = tuple(Line(*questions[a.id], a.verdict, a.reason, a.citation, a.fix) for a in judgement.answers)
    groups = {group: worst(line.verdict for line in found) for group, found in groupby(lines, attrgetter("group"))}
    verdict = worst(groups.values())
    return replace(result, verdict="WARNINGS" if verdict == "WARN" else verdict, groups=groups, lines=lines)


def _with_votes(result: Result, assignments: Assignments, component: Component, judgement: Judgement) -> Result:
    """The file holds only votes, so a case that is relabelled costs nothing."""
    ballots = ballots_of(component.name, assignments.triggers.of(component), judgement.answers)
    lines = tuple(Line(b.votes[0].id, "Prompts", b.trigger.prompt, b.verdict, b.reason, b.citation) for b in ballots)
    activation = activation_of(ballots)
    verdicts = [line.verdict for line in lines]
    if not activation.floor.sufficient:
        verdicts.append(NOT_ASSESSED)
        result = replace(result, reason=result.reason or f"below the floor: {activation.floor.shortfall}")
    return replace(result, verdict=worst(verdicts), lines=lines, activation=activation)
