"""Has a model judge the `judged` promises of a run that isn't stored."""

from pathlib import Path

from harness.digests import value_digest
from harness.evidence.judgements import opinion_path
from harness.evidence.snapshot import Run
from harness.gauntlet.ledger import Halt
from harness.model.batch import Budget
from harness.storage import local_folder, write_atomically
from harness.toolkit.casebook import Case
from harness.verify.project import Project
from harness.verify.trial import RunResult, assess_run


class Opinions:
    """Buys judgements within a budget. Each is kept, so that none is bought twice, or asked for until it is kind."""

    def __init__(self, project: Project, budget: Budget | None, home: Path | None = None) -> None:
        self._project, self._budget, self._home = project, budget, home or project.toolkit.root

    async def store(self, copy: Project, case: Case, run: Run) -> list[str]:
        """Puts the run's judgements in a copy of the toolkit, and gives their files. Raises Halt."""
        if not is_judged(self._project, case):
            return []
        name = opinion_path(case, run)
        path = copy.toolkit.root / name
        kept = local_folder(self._home, "fix") / "judgements" / f"{value_digest([name])}.json"
        if kept.exists():
            write_atomically(path, kept.read_bytes())
        if self._budget:
            await _ask(self._budget, copy, case, run)
        if path.exists():
            write_atomically(kept, path.read_bytes())
        return [name]

    async def assess(self, case: Case, run: Run) -> RunResult:
        """Assesses a run of the toolkit as it is. Nothing is paid for one that fails anyway."""
        result = assess_run(self._project, case, run)
        if not result.did_job or not is_judged(self._project, case):
            return result
        from harness.repair.copy import copy_of, project_of  # needs the `record` extra, unlike the list of defects

        with copy_of(self._project.toolkit.root) as root:
            await self.store(copy := project_of(root, self._project.toolkit), case, run)
            return assess_run(copy, case, run)


def is_judged(project: Project, case: Case) -> bool:
    return any(promise.judged for promise in project.promises(case))


def runs_a_trial(project: Project, case: Case) -> int:
    """What one trial of the case costs, in runs: its judging counts as one more."""
    return 1 + is_judged(project, case)


async def _ask(budget: Budget, project: Project, case: Case, run: Run) -> None:
    from harness.grade.judging.run import judge_run

    if (cap := await budget.reserve()) is None:
        raise Halt("the budget ran out")
    cost = None
    try:
        judged = await judge_run(project, case, run, budget_usd=cap)
        cost = judged.cost_usd
    finally:
        budget.settle(cap, cost)
    if judged.refusal or judged.out_of_budget:
        raise Halt(judged.refusal or "the budget ran out")
    if judged.fell_short:
        raise Halt(f"the judge gave no usable answer about {case.id}")
