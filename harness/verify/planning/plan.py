"""Which cases need recording."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.evidence.codec import Damaged, NewerFormat
from harness.evidence.snapshot import Recording, Source
from harness.spec.sandbox_choice import SandboxChoice
from harness.spending import Budget
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor


@dataclass(frozen=True)
class Request:
    """The options of `harness record`."""

    skills: Sequence[str] = ()
    everything: bool = False
    scripted: bool = False
    trials: int | None = None
    jobs: int = 1
    model: str | None = None
    budget: float | None = None
    sandbox: SandboxChoice = True
    forget: bool = False
    shard: tuple[int, int] = (1, 1)
    """Which part of the cases, counted from 1, of how many parts."""
    keep_world: bool = False

    @property
    def source(self) -> Source:
        return "script" if self.scripted else "model"


@dataclass(frozen=True)
class Item:
    case: Case
    why: str
    trials: int
    model: str


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    """All that were selected, whether or not they need recording."""
    items: tuple[Item, ...]
    protected: tuple[tuple[Case, str], ...]
    """Cases whose snapshot this request may not replace, with the reason."""
    run_budget: float
    most_usd: float

    @property
    def runs(self) -> int:
        return sum(item.trials for item in self.items)


def make_plan(assessor: Assessor, request: Request) -> Plan:
    # Shards divide all cases, not those that need recording, so they agree whatever each has stored.
    number, shards = request.shard
    cases = sorted(assessor.cases(request.skills), key=lambda case: case.id)[number - 1 :: shards]
    items, protected = [], []
    for case in cases:
        trials = request.trials or case.spec.trials
        try:
            stored = assessor.store.read(case.id)
            why = _why(assessor, case, stored, request, trials)
            is_paid = stored is not None and stored.source == "model"
            guard = "a script doesn't replace a model's snapshot" if is_paid and request.scripted else None
        except Damaged as damage:
            why, guard = "damaged", str(damage) if isinstance(damage, NewerFormat) else None
        if why and guard and not request.forget:
            protected.append((case, guard))
        elif why:
            model = request.model or case.spec.model or case.own_model or assessor.toolkit.config.record.model
            items.append(Item(case, why, trials, model))
    run_budget = assessor.toolkit.config.record.run_budget
    most = 0 if request.scripted else Budget(run_budget, request.budget).most(sum(item.trials for item in items))
    return Plan(tuple(cases), tuple(items), tuple(protected), run_budget, most)


def _why(assessor: Assessor, case: Case, stored: Recording | None, request: Request, trials: int) -> str | None:
    if stored is None:
        return "missing"
    if assessor.staleness(case, stored):
        return "stale"
    if request.everything or request.forget:
        return "asked for"
    results = [assessor.assess_run(case, run) for run in stored.runs]
    if any(result.violations for result in results):
        return None
    if stored.source == "script" and not request.scripted and not assessor.toolkit.config.accept_scripted:
        return "scripted"
    if any(result.doubts for result in results):
        return "inconclusive"
    return "too few trials" if len(results) < trials else None
