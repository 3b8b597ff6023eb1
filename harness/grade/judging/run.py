"""Carries out a plan, and stores each judgement as soon as it is done."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from harness.console import Progress
from harness.evidence.judgements import FORMAT, NOT_ASSESSED, Judgement, Ruling, write_judgement
from harness.evidence.snapshot import Run
from harness.grade.judging.model import Criterion, Rejection, prompt_for, verify
from harness.grade.judging.plan import ATTEMPTS, JudgePlan, PlannedHearing, make_plan, trial_of
from harness.grade.judging.results import JudgeResult, result_of
from harness.model.batch import Batch, Budget, gather
from harness.model.client import Client
from harness.model.credentials import find_credential
from harness.storage import require_writable
from harness.toolkit.casebook import Case
from harness.verify.project import Project


@dataclass
class Judged:
    results: dict[str, JudgeResult] = field(default_factory=dict)
    """By the path of their judgement."""
    stored_paths: list[str] = field(default_factory=list)
    fell_short: list[str] = field(default_factory=list)
    """The items with a question that got no usable answer this time."""
    cost_usd: float = 0.0
    refusal: str | None = None
    out_of_budget: bool = False

    def result_for(self, planned: JudgeResult) -> JudgeResult:
        return replace(self.results.get(planned.path or "", planned), trial=planned.trial)


class _Hearing:
    """One item's answers, as they come in."""

    def __init__(self, item: PlannedHearing) -> None:
        self._item = item
        self.answers: dict[tuple[str, int], Ruling] = {}
        self.models: set[str] = set()
        self.cost_usd = 0.0
        self.faults: dict[tuple[str, int], str] = {}

    async def vote(self, client: Client, budget: Budget, vote: int, questions: list[Criterion]) -> None:
        assignment, rejected = self._item.assignment, dict[str, str]()
        for _ in range(ATTEMPTS):
            reply = await client.ask(prompt_for(assignment, questions, vote, rejected), budget)
            self.cost_usd += reply.cost_usd
            self.models.update(filter(None, [reply.model]))
            if reply.fault:
                self.faults |= {(question.id, vote): reply.fault for question in questions}
                return
            checked = verify(reply.text, assignment, questions, vote)
            self.answers |= {(id_, vote): found for id_, found in checked.items() if isinstance(found, Ruling)}
            rejected = {id_: flaw for id_, flaw in checked.items() if isinstance(flaw, Rejection)}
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

    def _fault(self, id_: str, vote: int) -> Ruling:
        cause = self.faults.get((id_, vote), "the command was interrupted")
        return Ruling(id_, NOT_ASSESSED, cause, vote=vote, fault=True)


def client_of(plan: JudgePlan) -> Client:
    """Raises unless all is in order, so that the user is asked for money only then."""
    client = Client(find_credential("harness judge --dry-run"), plan.model, plan.ceiling)
    for item in plan.items:
        require_writable(plan.root, item.assignment.path)
    return client


async def carry_out(plan: JudgePlan, client: Client, jobs: int, progress: Progress) -> Judged:
    judged, batch = Judged(), Batch(jobs, progress, Budget(plan.dearest_usd, plan.budget))
    with progress.showing(len(plan.items), batch.budget):
        await gather(_judge(plan.root, item, client, batch, judged) for item in plan.items)
    judged.cost_usd, judged.refusal, judged.out_of_budget = batch.budget.spent, client.refusal, client.out_of_budget
    return judged


async def judge_run(project: Project, case: Case, run: Run, budget_usd: float | None = None) -> Judged:
    """Asks what is missing for the `judged` promises of one run, which need not be stored."""
    plan = make_plan(project.toolkit, filter(None, [trial_of(project, case, run)]), budget=budget_usd)
    return await carry_out(plan, client_of(plan), 1, Progress(quiet=True)) if plan.items else Judged()


async def _judge(root: Path, item: PlannedHearing, client: Client, batch: Batch, judged: Judged) -> None:
    path, hearing = item.assignment.path, _Hearing(item)
    async with batch.slot(item.label) as slot:
        try:
            for vote, questions in item.asks:
                await hearing.vote(client, batch.budget, vote, questions)
        finally:
            # Answers that were paid for are kept, even when the others were interrupted.
            if hearing.answers:
                write_judgement(root, path, hearing.judgement())
                judged.stored_paths.append(path)
        result = judged.results[path] = result_of(item.assignment, hearing.judgement())
        if hearing.faults:
            judged.fell_short.append(item.label)
        slot.summary, slot.cost = result.verdict, hearing.cost_usd
        slot.details = [*dict.fromkeys(hearing.faults.values())]
