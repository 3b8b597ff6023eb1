"""Carries out a plan, and stores each judgement as soon as it is done."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from harness.console.progress import Progress
from harness.grade.judging.answers import Flaw, verify
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.client import Client
from harness.grade.judging.model import NOT_ASSESSED, Answer, Judgement, Question
from harness.grade.judging.plan import ATTEMPTS, Item, Plan
from harness.grade.judging.prompt import prompt_for
from harness.grade.judging.results import Result, result_of
from harness.grade.judging.store import FORMAT, judgement_path, write_judgement
from harness.record.batch import gather, run_to_end
from harness.record.models.credentials import find_credential
from harness.record.models.library import model_id
from harness.spending import Budget
from harness.storage import require_writable


@dataclass
class Judged:
    results: dict[str, Result] = field(default_factory=dict)
    stored: int = 0
    fell_short: list[str] = field(default_factory=list)
    """The items with a question that got no usable answer this time."""
    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    refusal: str | None = None
    out_of_budget: bool = False


class _Hearing:
    """One item's answers, as they come in."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self.answers: dict[tuple[str, int], Answer] = {}
        self.models: set[str] = set()
        self.cost_usd = 0.0
        self.faults: dict[tuple[str, int], str] = {}

    async def vote(self, client: Client, vote: int, questions: list[Question]) -> None:
        assignment, rejected = self._item.assignment, dict[str, str]()
        for _ in range(ATTEMPTS):
            reply = await client.ask(prompt_for(assignment, questions, vote, rejected))
            self.cost_usd += reply.cost_usd
            self.models.update(filter(None, [reply.model]))
            if reply.fault:
                self.faults |= {(question.id, vote): reply.fault for question in questions}
                return
            checked = verify(reply.text, assignment, questions, vote)
            self.answers |= {(id_, vote): found for id_, found in checked.items() if isinstance(found, Answer)}
            rejected = {id_: flaw for id_, flaw in checked.items() if isinstance(flaw, Flaw)}
            if not (questions := [question for question in questions if question.id in rejected]):
                return
        self.faults |= {(id_, vote): f"{flaw}, even when asked again" for id_, flaw in rejected.items()}

    def judgement(self) -> Judgement:
        """A fault never replaces an answer that was paid for."""
        assignment, earlier = self._item.assignment, self._item.earlier
        kept = {(a.id, a.vote): a for a in earlier.answers if not a.fault} if earlier else {}
        models = self.models | set(earlier.models if earlier and kept.keys() - self.answers.keys() else ())
        known = kept | self.answers
        places = ((question.id, vote) for question in assignment.questions for vote in range(1, assignment.votes + 1))
        return Judgement(
            format=FORMAT,
            item=assignment.component.key,
            mode=assignment.mode,
            date=earlier.date if earlier and not self.answers else datetime.now(UTC).date().isoformat(),
            models=tuple(sorted(models)),
            inputs=assignment.inputs,
            questions={question.id: question.text for question in assignment.questions},
            answers=tuple(known.get(place) or self._fault(*place) for place in places),
        )

    def _fault(self, id_: str, vote: int) -> Answer:
        cause = self.faults.get((id_, vote), "the command was interrupted")
        return Answer(id_, NOT_ASSESSED, cause, vote=vote, fault=True)


def carry_out(
    assignments: Assignments, plan: Plan, jobs: int, progress: Progress, confirm: Callable[[], None]
) -> Judged:
    """`confirm` is called once all is known to be in order, and before anything is spent."""
    credential = find_credential("harness judge --dry-run")
    model = model_id(credential, plan.model)
    for item in plan.items:
        require_writable(assignments.toolkit.root, judgement_path(item.assignment.component.key, plan.mode))
    confirm()
    budget = Budget(plan.dearest_usd, plan.budget)
    client = Client(credential, model, plan.ceiling, budget)
    judged, slots = Judged(), asyncio.Semaphore(jobs)

    async def in_turn(item: Item) -> None:
        async with slots:
            await _judge(assignments, item, client, progress, judged)

    async def all_items() -> None:
        try:
            await gather(map(in_turn, plan.items))
        finally:
            await client.close()

    with progress.showing(len(plan.items), budget):
        run_to_end(all_items())
    judged.cost_usd, judged.input_tokens, judged.output_tokens = budget.spent, client.input_tokens, client.output_tokens
    judged.refusal, judged.out_of_budget = client.refusal, client.out_of_budget
    return judged


async def _judge(assignments: Assignments, item: Item, client: Client, progress: Progress, judged: Judged) -> None:
    key, hearing = item.assignment.component.key, _Hearing(item)
    progress.started(key)
    try:
        for vote, questions in item.asks:
            await hearing.vote(client, vote, questions)
    finally:
        # Answers that were paid for are kept, even when the others were interrupted.
        if hearing.answers:
            write_judgement(assignments.toolkit, hearing.judgement())
            judged.stored += 1
    result = judged.results[key] = result_of(assignments, item.assignment, hearing.judgement())
    if hearing.faults:
        judged.fell_short.append(key)
    progress.finished(key, result.verdict, hearing.cost_usd, list(dict.fromkeys(hearing.faults.values())))
