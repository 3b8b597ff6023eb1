"""Which cases need recording."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from harness.evidence.snapshot import Recording, Run, Source, mean_cost
from harness.evidence.store import ASIDE_SUFFIX, Store
from harness.model.batch import Budget
from harness.record.merge import TrialGroups, classify, count_of, trials_of
from harness.spec.config import SandboxName
from harness.storage import Conflicted, Damaged, NewerFormat
from harness.toolkit.casebook import Case, default_model
from harness.verify.assess import take_one_side
from harness.verify.freshness import changed_inputs, ended_too_soon, staleness
from harness.verify.project import Project
from harness.verify.trial import assess_run, lacks_facts

NEEDS_A_SANDBOX = "a hook case needs a sandbox, since a call that no hook blocks really runs"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `harness record`."""

    skills: Sequence[str] = ()
    everything: bool = False
    scripted: bool = False
    trials: int | None = None
    jobs: int = 1
    model: str | None = None
    budget: float | None = None
    sandbox: SandboxName = "auto"
    forget: bool = False
    shard: tuple[int, int] = (1, 1)
    """Which part of the cases, counted from 1, of how many parts."""
    keep_world: bool = False


@dataclass(frozen=True)
class Item:
    case: Case
    why: str
    trials: int
    """How many are to be run."""
    model: str
    source: Source = "model"
    standing: TrialGroups = TrialGroups()  # noqa: RUF009
    """The trials that are stored already."""
    chosen_model: str | None = None
    """That of `--model`, now or when the trials that stay were made."""
    others: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    """The stored trials of the case's other models, which stay."""
    usual_usd: float | None = None
    """What a run of the case by this model cost before."""


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    """All that were selected, whether or not they need recording."""
    items: tuple[Item, ...]
    protected: tuple[tuple[Case, str], ...]
    """Cases whose snapshot this request may not replace, with the reason."""
    run_budget: float
    most_usd: float
    refreshed: tuple[str, ...] = ()
    """The cases that a replay of their tape brings up to date."""

    @property
    def runs(self) -> int:
        return sum(item.trials for item in self.items)

    @property
    def paid_runs(self) -> int:
        return sum(item.trials for item in self.items if item.source == "model")


def make_plan(project: Project, request: Request, refreshed: Mapping[str, Store] | None = None) -> Plan:
    """`refreshed` says where the refreshed recording of a case is."""
    cases, refreshed = selected(project, request), refreshed or {}
    items, protected = [], []
    for case in cases:
        try:
            stored = refreshed.get(case.id, project.store).read(case.id)
            due = list(_items(project, case, stored, request, was_replayed=case.id in refreshed))
            is_paid = stored is not None and stored.source == "model"
            guard = "a script doesn't replace a model's snapshot" if is_paid and request.scripted else None
        except Damaged as damage:
            unread = TrialGroups(is_outdated=True)
            due = [replace(item, why="damaged", standing=unread) for item in _items(project, case, None, request)]
            held = "" if isinstance(damage, NewerFormat) else ". It may have held a violation, so restore it from git"
            guard = f"{damage}. {take_one_side(case.id)}" if isinstance(damage, Conflicted) else f"{damage}{held}"
        if due and case.is_hook and request.sandbox == "none":
            protected.append((case, NEEDS_A_SANDBOX))
        elif due and guard and not request.forget:
            protected.append((case, f"{guard} (--forget overrules this)"))
        else:
            items += due
    run_budget = project.toolkit.config.record.run_budget
    most = Budget(run_budget, request.budget).most(sum(item.trials for item in items if item.source == "model"))
    judged = tuple(case for case in cases if not case.is_control)
    return Plan(judged, tuple(items), tuple(protected), run_budget, most, tuple(sorted(refreshed)))


def trials_set_aside(project: Project, case: Case) -> Recording | None:
    """Gives the paid trials that couldn't replace the case's snapshot, while they are fresh."""
    with suppress(Damaged):
        if aside := project.store.read(case.id + ASIDE_SUFFIX):
            recording = replace(aside, case=case.spec.name)
            return None if changed_inputs(project, case, recording) else recording
    return None


def settled_since(project: Project, request: Request) -> Iterator[Recording]:
    """Gives the trials that were set aside beside a stale snapshot, and that an edit has made conclusive."""
    for case in () if request.everything or request.forget else selected(project, request):
        if (aside := trials_set_aside(project, case)) and classify(project, case, aside.runs).counting:
            with suppress(Damaged):
                if not (stored := project.store.read(case.id)) or changed_inputs(project, case, stored):
                    yield aside


def worth_replaying(project: Project, request: Request) -> list[Case]:
    """The cases whose recordings a free replay may bring up to date."""
    found = []
    for case in () if request.everything or request.forget else selected(project, request):
        with suppress(Damaged):
            stored = project.store.read(case.id)
            if stored and not case.hosts and _may_refresh(project, case, stored, request):
                found.append(case)
    return found


def _may_refresh(project: Project, case: Case, stored: Recording, request: Request) -> bool:
    runs = trials_of(stored)
    if stored.source == "script" and _source(case, request) == "script":
        return False  # its script is played anyway
    if project.models.are_others(case, stored, request.model) or ended_too_soon(project, case, stored):
        return False
    whole = [run for run in runs if not run.outcome.problems]
    if not staleness(project, case, stored, request.model):
        return any(lacks_facts(project, case, run) for run in whole)
    # A run that was cut short has no ending to play, and its violation must not just drop out.
    cut_short = classify(project, case, [run for run in runs if run.outcome.problems])
    is_playable = bool(whole) and all(run.tape.requests for run in whole) and not cut_short.violating
    return stored.source == "model" and is_playable and not any(map(project.is_too_old, runs))


def selected(project: Project, request: Request) -> list[Case]:
    # Shards divide all cases, not those that need recording, so they agree whatever each has stored.
    number, shards = request.shard
    cases = sorted(project.cases(request.skills), key=lambda case: case.id)[number - 1 :: shards]
    return [each for case in cases for each in (case, case.control) if each]


def _source(case: Case, request: Request) -> Source:
    return "runtime" if case.is_hook else "script" if request.scripted else "model"


def _trials(case: Case, stored: Recording | None, request: Request) -> int:
    """Only `--trials` lowers the number that is stored. `stored` has one model's trials."""
    had = count_of(stored) if stored and stored.source == _source(case, request) else 0
    return 1 if case.is_hook else request.trials or max(case.spec.trials, had)


def _items(
    project: Project, case: Case, stored: Recording | None, request: Request, *, was_replayed: bool = False
) -> Iterator[Item]:
    """One for each model that lacks trials."""
    source = _source(case, request)
    named = project.models.named(case) or (default_model(project.toolkit, case.component),)
    models = ("",) if source != "model" else (request.model,) if request.model else named
    if stored is None:
        trials = _trials(case, None, request)
        yield from (Item(case, "missing", trials, model, source, chosen_model=request.model) for model in models)
        return
    groups = project.models.trials(case, replace(stored, runs=tuple(trials_of(stored))), request.model)
    parts = {model: replace(stored, runs=runs) for model, runs in groups.items() if runs}
    usual = max(parts.values(), key=count_of)
    is_fresh = stored.source == source and not changed_inputs(project, case, stored)
    is_outdated = not is_fresh or project.models.are_others(case, stored, request.model)
    # Where the settings have gone over to other models, only what `--model` added stays.
    kept = {m: part.runs for m, part in parts.items() if is_fresh and (not is_outdated or part.runs[0].tape.model)}
    if request.forget and not request.model:
        kept = {model: runs for model, runs in kept.items() if model in models}
    elif not is_outdated and not request.model:
        models = tuple(groups)
    is_dropping = any(classify(project, case, part.runs).counting for m, part in parts.items() if m not in kept)
    for model in models:
        own = parts[model] if model in kept else None
        why: str | None = "another model"
        if own or is_outdated:
            why = _why(project, case, own or stored, request, model if own else request.model, was_replayed)
        if not why:
            continue
        standing = _standing(project, case, own, request) if own else TrialGroups(is_outdated=is_dropping)
        chosen = request.model or next((run.tape.model for run in (own.runs if own else ())), None) or None
        # An inconclusive trial is tried again, even where the others are enough.
        least = 1 if request.everything or request.forget else len(standing.doubtful) or 1
        due = max(_trials(case, parts.get(model, usual), request) - standing.counting, least)
        others = {name: runs for name, runs in kept.items() if name != model}
        yield Item(case, why, due, model, source, standing, chosen, others, mean_cost(groups.get(model, ())))


def _standing(project: Project, case: Case, stored: Recording, request: Request) -> TrialGroups:
    if request.forget:
        old = classify(project, case, trials_of(stored))
        return TrialGroups(doubtful=old.doubtful, superseded=(*old.good, *old.violating))
    resumes = sum(run.tape.interim for run in stored.runs) < _trials(case, stored, request)

    def is_superseded(run: Run) -> bool:
        is_renewed = resumes and run.tape.interim
        is_asked_for = request.everything and not is_renewed
        return is_asked_for or project.is_too_old(run)

    return classify(project, case, trials_of(stored), is_superseded)


def _why(
    project: Project, case: Case, stored: Recording, request: Request, model: str | None, was_replayed: bool
) -> str | None:
    if staleness(project, case, stored, model):
        return "stale"
    if request.everything or request.forget:
        return "asked for"
    standing = classify(project, case, stored.runs)
    if standing.violating:
        return None
    if stored.source == "script" and _source(case, request) == "model" and not project.toolkit.config.accept_scripted:
        return "scripted"

    def may_end_otherwise(run: Run) -> bool:
        # Facts that a faithful replay couldn't add are beyond this machine, and a paid run would lack them too.
        is_blind = was_replayed and lacks_facts(project, case, run)
        return not is_blind and not assess_run(project, case, run).needs_an_edit

    if standing.outages or any(map(may_end_otherwise, standing.doubtful)):
        return "inconclusive"
    return "too few trials" if len(stored.runs) < _trials(case, stored, request) else None
