"""What `judge` has to ask, and the most that it can cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.grade.items import graded
from harness.grade.judging.answers import Flaw
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import Assignment, Judgement, Mode, Question
from harness.grade.judging.prompt import QUESTIONS_A_REQUEST, prompt_for
from harness.grade.judging.results import Result, look_up
from harness.spec.grade_settings import Ceiling

ATTEMPTS = 2
"""An answer that fails our checks is asked for once more."""


class Ask(NamedTuple):
    vote: int
    questions: list[Question]


@dataclass(frozen=True)
class Item:
    assignment: Assignment
    why: str
    earlier: Judgement | None
    """What is stored for the same inputs."""
    asks: list[Ask]
    request_usd: float
    """The most that one of its requests can cost."""


@dataclass(frozen=True)
class Plan:
    mode: Mode
    model: str
    ceiling: Ceiling
    budget: float | None
    items: list[Item]
    results: list[Result]
    """Of all that was selected, as it stands before anything is asked."""

    @property
    def requests(self) -> int:
        return sum(len(item.asks) for item in self.items)

    @property
    def settled(self) -> list[Result]:
        """The results that the plan leaves as they are."""
        planned = {item.assignment.component.key for item in self.items}
        return [result for result in self.results if result.item not in planned]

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
        return most if self.budget is None else min(most, self.budget)


def make_plan(
    assignments: Assignments,
    names: Sequence[str] | None,
    mode: Mode,
    *,
    everything: bool = False,
    model: str | None = None,
    budget: float | None = None,
) -> Plan:
    settings = assignments.toolkit.config.grade
    items, results = [], []
    for component in graded(assignments.toolkit, names):
        result, earlier = look_up(assignments, component, mode)
        results.append(result)
        if result.state != "unassessable" and (everything or result.state != "fresh"):
            assignment = assignments.of(component, mode)
            asks = list(_asks(assignment, None if everything else earlier))
            why = "--all" if result.state == "fresh" else result.state
            items.append(Item(assignment, why, earlier, asks, _dearest_request(assignment, asks, settings.ceiling)))
    return Plan(mode, model or settings.model, settings.ceiling, budget, items, results)


def _asks(assignment: Assignment, earlier: Judgement | None) -> Iterator[Ask]:
    paid = {(answer.id, answer.vote) for answer in earlier.answers if not answer.fault} if earlier else set()
    for vote in range(1, assignment.votes + 1):
        unanswered = [question for question in assignment.questions if (question.id, vote) not in paid]
        for start in range(0, len(unanswered), QUESTIONS_A_REQUEST):
            yield Ask(vote, unanswered[start : start + QUESTIONS_A_REQUEST])


def _dearest_request(assignment: Assignment, asks: list[Ask], ceiling: Ceiling) -> float:
    rejected = {question.id: max(map(str, Flaw), key=len) for question in assignment.questions}
    return max(prompt_for(assignment, questions, vote, rejected).most_usd(ceiling) for vote, questions in asks)
