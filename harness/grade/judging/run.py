"""Carries out a plan, and stores each judgement as soon as it is done."""

from pathlib import Path

from harness.console import Progress
from harness.evidence.snapshot import Run
from harness.grade.judging.answers import Answers, Judged
from harness.grade.judging.model import Assignment, prompt_for
from harness.grade.judging.plan import ATTEMPTS, Ask, JudgePlan, PlannedItem, make_plan, trial_of
from harness.model.batch import Batch, Budget, gather
from harness.model.client import Client
from harness.model.credentials import find_credential
from harness.storage import require_writable
from harness.toolkit.casebook import Case
from harness.verify.project import Project


def client_of(plan: JudgePlan) -> Client:
    """Raises unless all is in order, so that the user is asked for money only then."""
    client = Client(find_credential("The plugin's skill `judge` needs none."), plan.model, plan.ceiling)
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


async def _judge(root: Path, item: PlannedItem, client: Client, batch: Batch, judged: Judged) -> None:
    collected = Answers(item)
    async with batch.slot(item.label) as slot:
        try:
            costs = [await _vote(collected, item.assignment, ask, client, batch.budget) for ask in item.asks]
        finally:
            # Answers that were paid for are kept, even when the others were interrupted.
            result = collected.conclude(root, judged)
        slot.summary, slot.cost = result.verdict, sum(costs)
        slot.details = [*dict.fromkeys(collected.faults.values())]


async def _vote(collected: Answers, assignment: Assignment, ask: Ask, client: Client, budget: Budget) -> float:
    """Gives what it cost."""
    (vote, questions), rejected, cost = ask, dict[str, str](), 0.0
    was_cut = False
    for attempt in range(1, ATTEMPTS + 1):
        reply = await client.ask(prompt_for(assignment, questions, vote, rejected, was_cut=was_cut), budget)
        cost += reply.cost_usd
        collected.models.update(filter(None, [reply.model]))
        if (was_cut := reply.is_cut) and attempt < ATTEMPTS:
            continue
        if reply.fault:
            collected.faults |= {(question.id, vote): reply.fault for question in questions}
            return cost
        rejected = collected.take(reply.text, vote, questions)
        if not (questions := [question for question in questions if question.id in rejected]):
            break
    collected.faults |= {(id_, vote): f"{flaw}, even when asked again" for id_, flaw in rejected.items()}
    return cost
