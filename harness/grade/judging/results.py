"""Reads stored judgements, for free. These fields are the JSON that `judge` prints."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from posixpath import basename
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.checkout import uncommitted
from harness.console import confirm_removal
from harness.errors import ExitCode, HarnessError
from harness.evidence.fingerprint import changed_inputs
from harness.evidence.judgements import (
    FOLDER,
    NOT_ASSESSED,
    PREFIX,
    Citation,
    Judgement,
    Mode,
    judgement_path,
    opinion_path,
    read_judgement,
    remove_judgement,
)
from harness.grade.items import Unassessable
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import READINGS, Assignment
from harness.grade.triggers import Activation, activation_of, ballots_of
from harness.storage import Damaged, NewerFormat
from harness.toolkit.model import Component
from harness.toolkit.tree import parent
from harness.verify.project import Project

RANK = ("FAIL", "PARTIAL", "WARN", NOT_ASSESSED, "PASS")

State = Literal["unassessable", "missing", "damaged", "stale", "incomplete", "fresh"]


class JudgedLine(Struct, frozen=True):
    id: str
    group: str
    text: str
    verdict: str
    reason: str
    citation: Citation | None = None
    fix: str = ""


class JudgeResult(Struct, frozen=True):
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
    lines: tuple[JudgedLine, ...] = ()
    activation: Activation | None = None
    case: str | None = None
    trial: int | None = None
    path: str | None = None
    """Where its judgement is stored, or would be."""

    @property
    def label(self) -> str:
        return self.item + (f"/{self.case}" if self.case else "") + (f", trial {self.trial}" if self.trial else "")


def worst(verdicts: Iterable[str]) -> str:
    """Gives the worst verdict, or SCORED if all are the bands of axes."""
    return min((verdict for verdict in verdicts if verdict in RANK), key=RANK.index, default="SCORED")


def exit_code(results: list[JudgeResult]) -> ExitCode:
    if any(result.verdict == "FAIL" for result in results):
        return ExitCode.BROKEN
    verdicts = {result.verdict for result in results} | {line.verdict for result in results for line in result.lines}
    return ExitCode.OK if results and NOT_ASSESSED not in verdicts else ExitCode.UNPROVEN


def subject_of(
    assignments: Assignments, component: Component, mode: Mode, *, with_rivals: bool = True
) -> Assignment | JudgeResult:
    """Gives what the judge is asked, or the result that says why nothing can be."""
    try:
        return assignments.of(component, mode, with_rivals=with_rivals)
    except Unassessable as cause:
        return JudgeResult(component.key, mode, "unassessable", reason=str(cause))


def reading_of(assignments: Assignments, component: Component, mode: Mode) -> JudgeResult:
    """Gives the stored judgement of an item's text, as it stands today."""
    root = assignments.toolkit.root
    is_stored = os.path.exists(root / judgement_path(component.key, mode))
    return look_up(root, subject_of(assignments, component, mode, with_rivals=is_stored))[0]


def look_up(root: Path, subject: Assignment | JudgeResult) -> tuple[JudgeResult, Judgement | None]:
    """Gives the result, with the stored judgement if its answers hold for today's files."""
    if isinstance(subject, JudgeResult):
        return subject, None
    try:
        judgement = read_judgement(root, subject.path, subject.component.key, subject.mode)
    except Damaged as damage:
        return _blank(subject, "unassessable" if isinstance(damage, NewerFormat) else "damaged", str(damage)), None
    if judgement is None:
        return _blank(subject, "missing", "it was never judged"), None
    if changes := changed_inputs(judgement.inputs, subject.inputs):
        more = f"; and {len(changes) - 3} more" if changes[3:] else ""
        reason = f"stale: {'; '.join(map(str, changes[:3]))}{more}"
        return replace(_blank(subject, "stale", reason), date=judgement.date), None
    if any(question.id not in judgement.questions for question in subject.questions):
        return replace(_blank(subject, "stale", "stale: a statement is new or changed"), date=judgement.date), judgement
    return result_of(subject, judgement), judgement


def _blank(assignment: Assignment, state: State, reason: str | None) -> JudgeResult:
    result = JudgeResult(assignment.component.key, assignment.mode, state, reason=reason, path=assignment.path)
    return replace(result, case=trial.case, trial=trial.number) if (trial := assignment.trial) else result


def result_of(assignment: Assignment, judgement: Judgement) -> JudgeResult:
    questions = {question.id: question for question in assignment.questions}
    answers = [answer for answer in judgement.answers if answer.id in questions]
    fault = next((answer.reason for answer in answers if answer.fault), None)
    result = _blank(assignment, "incomplete" if fault else "fresh", fault)
    if all(answer.fault for answer in answers):
        return result
    result = replace(result, source="model", models=judgement.models, date=judgement.date)
    if assignment.mode == "triggers":
        return _with_votes(result, assignment, judgement)
    lines = tuple(JudgedLine(*questions[a.id], a.verdict, a.reason, a.citation, a.fix) for a in answers)
    groups = {group: worst(line.verdict for line in found) for group, found in groupby(lines, attrgetter("group"))}
    verdict = worst(groups.values())
    return replace(result, verdict="WARNINGS" if verdict == "WARN" else verdict, groups=groups, lines=lines)


def _with_votes(result: JudgeResult, assignment: Assignment, judgement: Judgement) -> JudgeResult:
    """Counts the stored votes against today's cases, so a case that is relabelled costs nothing."""
    ballots = ballots_of(assignment.component.name, assignment.triggers, judgement.answers)
    lines = [JudgedLine(b.votes[0].id, "Prompts", b.trigger.prompt, b.verdict, b.reason, b.citation) for b in ballots]
    activation = activation_of(ballots)
    verdicts = [line.verdict for line in lines]
    if not activation.floor.sufficient:
        verdicts.append(NOT_ASSESSED)
        result = replace(result, reason=result.reason or f"below the floor: {activation.floor.shortfall}")
    return replace(result, verdict=worst(verdicts), lines=tuple(lines), activation=activation)


def stray_judgements(project: Project) -> list[str]:
    """Lists the judgements whose skill, agent or tape is gone. Other files in the folder aren't ours."""
    tree, strays = project.toolkit.tree, []
    owners = {f"{FOLDER}/{component.key}": component for component in project.toolkit.components}
    kept = cache(lambda folder: _of_stored_tapes(project, owners[folder]))
    for path in tree.files_under(FOLDER):
        folder, name = parent(path), basename(path).removesuffix(".json")
        is_ours = path.endswith(".json") and (name in READINGS or name.startswith(PREFIX))
        if is_ours and folder != FOLDER and tree.real(path) == path:
            with suppress(Damaged):  # that tape may yet be restored
                if folder not in owners or (name not in READINGS and path not in kept(folder)):
                    strays.append(path)
    return strays


def _of_stored_tapes(project: Project, component: Component) -> set[str]:
    cases = (each for case in project.book.cases_of(component) for each in (case, case.control) if each)
    return {opinion_path(case, run) for case in cases if (found := project.store.read(case.id)) for run in found.runs}


def prune_judgements(project: Project, *, dry_run: bool, yes: bool) -> list[str]:
    root = project.toolkit.root
    if not project.toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every judgement. Check the toolkit's root.")
    strays = stray_judgements(project)
    confirm_removal(uncommitted(root, strays), yes=yes or dry_run)
    for path in () if dry_run else strays:
        remove_judgement(root, path)
    return strays
