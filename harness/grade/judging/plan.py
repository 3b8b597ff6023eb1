"""What `judge` has to ask, and the most that it can cost."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.evidence.judgements import NOT_ASSESSED, TAPE, Judgement, Mode, opinion_path, question_id, tape_text
from harness.evidence.snapshot import Run
from harness.grade.items import graded
from harness.grade.judging.assignments import MAX_CHARACTERS, Assignments
from harness.grade.judging.model import (
    MORE_TOKENS,
    QUESTIONS_A_REQUEST,
    Assignment,
    Criterion,
    Exhibit,
    JudgedTrial,
    Rejection,
    prompt_for,
)
from harness.grade.judging.results import JudgeResult, look_up, subject_of
from harness.model import usd
from harness.spec.config import Ceiling
from harness.storage import Damaged
from harness.toolkit.casebook import Case
from harness.toolkit.model import Toolkit
from harness.verify.freshness import staleness
from harness.verify.project import Project

ATTEMPTS = 2
"""An answer that fails our checks is asked for once more."""


def trials_of(project: Project, case: Case) -> Iterator[Assignment | JudgeResult]:
    """Gives an assignment for each trial, or a result that says why not. Nothing is spent on a stale tape."""
    again = f"First run {project.ways_to_record(case.component.key)}"
    try:
        recording = project.store.read(case.id)
    except Damaged as damage:
        yield _unassessable(case, None, f"its snapshot is no evidence: {damage}")
        return
    if recording is None:
        yield _unassessable(case, None, f"it was never recorded. {again}")
    elif cause := staleness(project, case, recording):
        yield _unassessable(case, None, f"its snapshot is stale: {cause}. {again}")
    else:
        yield from filter(None, (trial_of(project, case, run, n) for n, run in enumerate(recording.runs, 1)))


def trial_of(project: Project, case: Case, run: Run, number: int = 1) -> Assignment | JudgeResult | None:
    """Gives the assignment for one run, or None if it is held to no `judged` promise."""
    statements = [promise.judged for promise in project.policy(case, run).promises if promise.judged]
    if not statements:
        return None
    if run.outcome.problems:
        return _unassessable(case, number, f"the run didn't finish: {'; '.join(run.outcome.problems)}")
    if len(text := tape_text(case, run)) > MAX_CHARACTERS:
        return _unassessable(case, number, f"it holds {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    return Assignment(
        case.component,
        "promises",
        [Exhibit(TAPE, text, "the record of the run")],
        [Criterion(question_id(statement), "Promises", statement) for statement in dict.fromkeys(statements)],
        ("PASS", "FAIL", NOT_ASSESSED),
        {},
        trial=JudgedTrial(case.spec.name, number, opinion_path(case, run)),
    )


def _unassessable(case: Case, trial: int | None, reason: str) -> JudgeResult:
    return JudgeResult(case.component.key, "promises", "unassessable", reason=reason, case=case.spec.name, trial=trial)


class Ask(NamedTuple):
    vote: int
    questions: list[Criterion]


@dataclass(frozen=True)
class PlannedItem:
    assignment: Assignment
    label: str
    why: str
    earlier: Judgement | None
    """What is stored for the same inputs."""
    asks: list[Ask]
    request_usd: float
    """The most that one of its requests can cost."""


@dataclass(frozen=True)
class JudgePlan:
    root: Path
    model: str
    ceiling: Ceiling
    budget: float | None
    items: list[PlannedItem]
    results: list[JudgeResult]
    """Of all that was selected, as it stands before anything is asked."""

    @property
    def requests(self) -> int:
        return sum(len(item.asks) for item in self.items)

    @property
    def settled(self) -> list[JudgeResult]:
        """The results that the plan leaves as they are."""
        planned = {item.assignment.path for item in self.items}
        return [result for result in self.results if result.path not in planned]

    @property
    def dearest_usd(self) -> float:
        return max((item.request_usd for item in self.items), default=0.0)

    @property
    def is_over_budget(self) -> bool:
        """Whether some request can never be sent, however often the command is run."""
        return self.budget is not None and self.budget < self.dearest_usd

    @property
    def most_usd(self) -> float:
        most = ATTEMPTS * sum(item.request_usd * len(item.asks) for item in self.items)
        most += self.requests * usd(0, MORE_TOKENS, self.ceiling)
        return most if self.budget is None else min(most, self.budget)


def subjects_of(
    assignments: Assignments, names: Sequence[str] | None, mode: Mode | None
) -> Iterator[Assignment | JudgeResult]:
    """With no mode, what the user has written down: `judged` promises and specs. With neither, each item's own text."""
    project = assignments.project
    selected = project.cases(names) if mode in (None, "promises") else []
    cases = [case for case in selected if not case.is_hook and any(p.judged for p in project.promises(case))]
    if mode == "promises" and not cases:
        raise HarnessError(
            "no selected case has a `judged` promise. Add one, as in `promises: [judged: It is brief.]`."
        )
    for each in (each for case in cases for each in (case, case.control) if each):
        yield from trials_of(project, each)
    if not cases:
        components = graded(project.toolkit, names)
    else:
        wanted = set(project.book.select(names)) if mode is None and assignments.catalog.exists else set()
        components = [component for component in graded(project.toolkit) if component in wanted]
    yield from (subject_of(assignments, component, mode or "spec") for component in components)


def make_plan(
    toolkit: Toolkit,
    subjects: Iterable[Assignment | JudgeResult],
    *,
    everything: bool = False,
    model: str | None = None,
    budget: float | None = None,
) -> JudgePlan:
    settings = toolkit.config.grade
    items, results = {}, []
    for subject in subjects:
        result, earlier = look_up(toolkit.root, subject)
        results.append(result)
        is_due = result.state != "unassessable" and (everything or result.state != "fresh")
        # Trials with the same tape share one judgement.
        if isinstance(subject, Assignment) and is_due and subject.path not in items:
            asks = list(_asks(subject, None if everything else earlier))
            why = "--all" if result.state == "fresh" else result.state
            most = _dearest_request(subject, asks, settings.ceiling)
            items[subject.path] = PlannedItem(subject, result.label, why, earlier, asks, most)
    return JudgePlan(toolkit.root, model or settings.model, settings.ceiling, budget, list(items.values()), results)


def _asks(assignment: Assignment, earlier: Judgement | None) -> Iterator[Ask]:
    paid = {(answer.id, answer.vote) for answer in earlier.answers if not answer.fault} if earlier else set()
    for vote in range(1, assignment.votes + 1):
        unanswered = [question for question in assignment.questions if (question.id, vote) not in paid]
        for start in range(0, len(unanswered), QUESTIONS_A_REQUEST):
            yield Ask(vote, unanswered[start : start + QUESTIONS_A_REQUEST])


def _dearest_request(assignment: Assignment, asks: list[Ask], ceiling: Ceiling) -> float:
    rejected = {question.id: max(map(str, Rejection), key=len) for question in assignment.questions}
    return max(prompt_for(assignment, questions, vote, rejected).most_usd(ceiling) for vote, questions in asks)
