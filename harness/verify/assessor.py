"""Gives each case of a toolkit its verdict."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from harness.console.text import plural
from harness.evidence.codec import Damaged, NewerFormat
from harness.evidence.fingerprint import VERBS_INPUT, Fingerprints, in_plain_words
from harness.evidence.snapshot import Recording, Run
from harness.evidence.steady import Noise
from harness.evidence.store import Store, snapshot_path
from harness.forking import side_by_side
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.cases import CONTROL_SUFFIX
from harness.spec.patterns import Globs, Paths, Places
from harness.spec.promises import Promise, Promises
from harness.toolkit.casebook import Case, CaseBook
from harness.toolkit.default_model import FALLBACK_MODEL
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component, Toolkit
from harness.verify.advice import TEST_IT_SOMEWHERE, Doubt, after_doubt, after_failure
from harness.verify.binding import contracts_of, doubts_of, misspellings, stayed_out, unproven, was_tested
from harness.verify.classes import Classes
from harness.verify.contracts import promises, trigger
from harness.verify.contracts.base import (
    DEFAULT_IGNORE,
    Opinion,
    Terms,
    Unchecked,
    same_agent,
)
from harness.verify.gaps import gaps_of, unused_replies
from harness.verify.loosening import loosened
from harness.verify.models import Models
from harness.verify.promises.holding import Held, hold
from harness.verify.promises.opinions import stored_opinions
from harness.verify.promises.tally import tally
from harness.verify.proof import upper_bound
from harness.verify.results import Assessment, Breach, CaseResult, Stray, Trials, UncheckedContract
from harness.verify.roster import Roster
from harness.verify.tracing import traced


@dataclass(frozen=True)
class RunResult:
    violations: tuple[Breach, ...]
    unchecked: tuple[UncheckedContract, ...]
    doubts: tuple[str, ...]
    promises: tuple[Held, ...] = ()
    is_control: bool = False
    misspellings: tuple[str, ...] = ()

    @property
    def needs_an_edit(self) -> bool:
        """Whether another run of the same files would be inconclusive too."""
        return any(isinstance(d, Doubt) and d.remedy.needs_an_edit for d in (*self.misspellings, *self.doubts))

    @property
    def summary(self) -> str:
        if self.violations:
            return f"broke {', '.join(dict.fromkeys(breach.contract for breach in self.violations))}"
        if doubts := self.misspellings or self.doubts:
            return f"inconclusive: {'; '.join(doubts)}"
        if self.is_control:
            return "ran without the toolkit"
        unsettled = sum(held.state == "unchecked" for held in self.promises)
        return f"broke nothing, with {plural(unsettled, 'promise')} unchecked" if unsettled else "kept its promises"


class Assessor:
    """A toolkit with its cases, classes and snapshots. It reads each input once: make a new one after an edit."""

    def __init__(self, toolkit: Toolkit) -> None:
        self.toolkit = toolkit
        self.graph = Graph(toolkit)
        self.book = CaseBook(toolkit)
        self.classes = Classes(toolkit)
        self.fingerprints = Fingerprints(toolkit, self.graph)
        self.models = Models(toolkit)
        self.programs = Programs(toolkit.config.programs)
        # A toolkit's own `ignore` hides nothing from a snapshot, where a reviewer is to see what it covers.
        noise = Noise(Paths.of(DEFAULT_IGNORE).matches, Places.of(DEFAULT_IGNORE).covers, self.programs.acts)
        self.store = Store(toolkit.root, noise)
        self._by_key = {component.key: component for component in toolkit.components}

    def assess(self, names: Sequence[str] | None = None, *, fork: bool = False) -> Assessment:
        """`fork` allows a second process."""
        exempt = self.exempt()
        selected = self.book.select(names)
        judged = [component for component in selected if component not in exempt]
        results = self._assess_in_halves(judged, fork)
        return Assessment(
            cases=tuple(results),
            strays=self.stray_case_files(selected) if names else self._strays(results),
            exempt=tuple(component.key for component in selected if component in exempt),
            root=str(self.toolkit.root),
        )

    def cases(self, names: Sequence[str] | None = None) -> list[Case]:
        """The cases to run. Naming an exempt skill overrules its exemption."""
        exempt = set() if names else self.exempt()
        return self.book.cases(component for component in self.book.select(names) if component not in exempt)

    def exempt(self) -> set[Component]:
        """An exemption lapses once the skill has a case file or a snapshot."""
        listed = Globs.of(self.toolkit.config.exempt)
        begun = self.begun() if listed.included else set()
        return {skill for skill in self.toolkit.skills if listed.matches(skill.key) and skill.key not in begun}

    def begun(self) -> set[str]:
        """The keys that have a case file or a snapshot."""
        return {*self.book.files, *(case_id.rpartition("/")[0] for case_id in self.store.ids())}

    def stray_case_files(self, among: Iterable[Component] | None = None) -> tuple[Stray, ...]:
        """With `among`, only those that seem meant for one of these."""
        keys = None if among is None else {component.key for component in among}
        return tuple(
            Stray(path, "no skill has this name." + (f" Did you mean `{key}`?" if key else ""))
            for path, key in self.book.strays().items()
            if keys is None or key in keys
        )

    def orphans(self, every_case: Sequence[Case | CaseResult]) -> list[str]:
        """The ids of the snapshots whose skill or case is gone."""
        controls = {case.id + CONTROL_SUFFIX for case in every_case if case.control}
        return sorted(filter(self.store.holds, self.store.ids() - {case.id for case in every_case} - controls))

    def assess_case(self, case: Case) -> CaseResult:
        """By the stored snapshot."""
        try:
            recording = self.store.read(case.id)
        except Damaged as damage:
            newer = isinstance(damage, NewerFormat)
            advice = "Upgrade skill-harness" if newer else "Restore it and its tape from git, or give up what it held"
            reason = f"{snapshot_path(case.id)} is no evidence: {damage}"
            result = replace(self._blank(case), verdict="inconclusive", reason=reason, advice=advice)
            return replace(result, next=self.command("assert", case) if newer else f"{result.next} --forget")
        if recording is None:
            return replace(self._blank(case), reason="it was never recorded")
        if cause := self.staleness(case, recording):
            again = self.command("record", case, scripted=recording.source == "script")
            return replace(self._blank(case), verdict="stale", source=recording.source, reason=cause, next=again)
        return self.assess_recording(case, recording)

    def assess_recording(self, case: Case, recording: Recording) -> CaseResult:
        """By a recording that need not be stored, and is taken to be fresh."""
        runs = [self.assess_run(case, run, number) for number, run in enumerate(recording.runs, 1)]
        violating = sum(bool(run.violations) for run in runs)
        clean = sum(not run.violations and not run.doubts for run in runs)
        bound = upper_bound(clean) if clean and not violating and recording.source == "model" else None
        loads = None if case.spec.triggers is None else sum(trigger.was_loaded(run, case) for run in recording.runs)
        scripted = recording.source == "script"
        ends = [run.tape.questions[-1].question for run in recording.runs if run.outcome.ended_on_question]
        blocked = (f"{c.tool} {c.target} (by {c.by})" for run in recording.runs for c in run.effects.blocked)
        result = replace(
            self._blank(case),
            source=recording.source,
            violations=tuple(breach for run in runs for breach in run.violations),
            unchecked=tuple(dict.fromkeys(gap for run in runs for gap in run.unchecked)),
            trials=Trials(len(runs), violating, len(runs) - violating - clean, bound),
            triggered=loads,
            blocked=() if case.is_hook else tuple(dict.fromkeys(blocked)),
            question=ends[-1] if ends else None,
            gaps=gaps_of(recording),
            promises=tally((held for run in runs for held in run.promises), self._fresh_promises(case.control)),
            unused_replies=unused_replies(recording),
            next=self.command("record", case, scripted=scripted),
        )
        if violating:
            return replace(result, verdict="fail", advice=after_failure(case, result))
        if problem := self.classes.problem(case.component):
            return replace(result, verdict="inconclusive", reason=problem, next=self.command("check", case))
        pairs = list(zip(recording.runs, runs, strict=True))
        if doubts := {doubt: run for run, judged in pairs for doubt in (*judged.misspellings, *judged.doubts)}:
            return self._inconclusive(case, result, doubts)
        if len(runs) < case.spec.trials:
            reason = f"it has {len(runs)} of the {case.spec.trials} trials that the case asks for"
            return replace(result, verdict="inconclusive", reason=reason)
        if scripted and not self.toolkit.config.accept_scripted:
            reason = "a script tests the wiring, not the skill, and harness.yaml doesn't set `accept_scripted: true`"
            advice = "Set that to go on without a model. Or else provide a key"
            again = self.command("record", case)
            return replace(result, verdict="inconclusive", reason=reason, advice=advice, next=again)
        if untested := self._unproven(case, [held for run in runs for held in run.promises]):
            return self._inconclusive(case, result, dict.fromkeys(untested, recording.runs[0]))
        return replace(result, verdict="pass", next=None)

    def assess_run(self, case: Case, run: Run, number: int = 1) -> RunResult:
        terms = self.terms(case, run)
        breaches, gaps, held = [], [], tuple(hold(run, terms))
        for contract in contracts_of(run, case):
            for found in promises.findings(held) if contract is promises.CONTRACT else contract.judge(run, terms):
                if isinstance(found, Unchecked):
                    gaps.append(UncheckedContract(contract.name, found.why))
                else:
                    breaches.append(traced(contract, found, run, terms.may, number))
        reasons = doubts_of(run, case, terms, held, self.classes.of(case.component))
        misspelt = () if case.is_control else misspellings(terms, held)
        return RunResult(tuple(breaches), tuple(gaps), tuple(reasons), held, case.is_control, tuple(misspelt))

    def lacks_facts(self, case: Case, run: Run) -> bool:
        """Whether a promise needs facts that the run was recorded without. A replay of its tape adds them."""
        return any(held.lacks_facts for held in hold(run, self.terms(case, run)))

    def staleness(self, case: Case, recording: Recording, model: str | None = None) -> str | None:
        """`model` will do besides the one that the settings name."""
        if changes := list(map(in_plain_words, self.changed_inputs(case, recording))):
            return "; ".join(changes[:5]) + (f"; and {len(changes) - 5} more" if len(changes) > 5 else "")
        if due := self._due(case, recording, lambda run: self.models.is_other(case, recording, run, model)):
            own = sorted({name for run in due for name in run.tape.answered_by or recording.models})
            named = self.models.named(case) or f"none, which means {FALLBACK_MODEL}"
            return f"it is of the model {', '.join(own)}, and the settings name {named}"
        if due := self._due(case, recording, self.is_too_old):
            return (
                f"it is {min(map(_age_in_days, due))} days old, and max_age_days is {self.toolkit.config.max_age_days}"
            )
        return None

    def _due(self, case: Case, recording: Recording, is_outdated: Callable[[Run], bool]) -> list[Run]:
        """A violation is kept beside newer trials, so it must not hold a case that was recorded anew stale."""
        old = list(filter(is_outdated, recording.runs))
        return old if len(old) == len(recording.runs) else [r for r in old if not self.assess_run(case, r).violations]

    def is_too_old(self, run: Run) -> bool:
        limit = self.toolkit.config.max_age_days
        return limit is not None and _age_in_days(run) > limit

    def changed_inputs(self, case: Case, recording: Recording) -> list[str]:
        changes = self.fingerprints.changes(case, recording)
        if changes == [f"{VERBS_INPUT} changed"]:
            # Up to the command that is now forbidden, the run stands. So it fails, whatever would have followed.
            breaches = (breach for run in recording.runs for breach in self.assess_run(case, run).violations)
            return [] if any(breach.contract == "commands" for breach in breaches) else changes
        return changes

    def allowances(self, case: Case) -> May:
        return self.classes.of(case.component).may.overridden_by(case.file_may).overridden_by(case.spec.may)

    def promises(self, case: Case) -> Promises:
        stated = (*self.classes.of(case.component).promises, *case.file_promises, *case.spec.promises)
        return tuple(dict.fromkeys(stated))

    def terms(self, case: Case, run: Run) -> Terms:
        def is_named(agent: str) -> bool:
            # A skill that it calls runs under its class. An agent that merely ran gives no leave to spawn.
            called = [self._by_key[key] for key in run.outcome.loaded if key in self._by_key]
            namers = [case.component, *(component for component in called if component.kind != "agent")]
            return any(same_agent(agent, name) for namer in namers for name in self.graph.named_agents(namer))

        roster = Roster(self.graph, case, run)
        ignore = (*DEFAULT_IGNORE, *self.toolkit.config.ignore)
        return Terms(
            *(self.allowances(case), ignore, self.programs, is_named, partial(roster.has, "agent")),
            promises=case.spec.promises if stayed_out(run, case) else self.promises(case),
            subject=case.component.name,
            case=case,
            opinions=self.opinions(case, run),
            gates_opinions=self.toolkit.config.gate_judged,
            is_skill=partial(roster.has, "skill"),
            is_own_file=roster.has_file,
        )

    def opinions(self, case: Case, run: Run) -> dict[str, Opinion]:
        """The stored judgements of the run's `judged` promises, by their statements."""
        stated = (*self.classes.of(case.component).promises, *case.file_promises, *case.spec.promises)
        statements = [promise.judged for promise in stated if promise.judged]
        return stored_opinions(self.toolkit.root, case, run, statements) if statements else {}

    def command(self, name: str, case: Case | None = None, *, scripted: bool = False) -> str:
        """A command line that the user can paste where they stand."""
        options = ["--skill", case.component.key] if case else []
        return shlex.join(["harness", name, *self._root_argument, *options, *(["--scripted"] if scripted else [])])

    @cached_property
    def _root_argument(self) -> list[str]:
        root, here = self.toolkit.root, Path.cwd()
        return [] if root == here else [str(root.relative_to(here) if root.is_relative_to(here) else root)]

    def _inconclusive(self, case: Case, result: CaseResult, doubts: Mapping[str, Run]) -> CaseResult:
        """With the remedy of the first doubt."""
        remedy = next(after_doubt(case, run, doubt) for doubt, run in doubts.items())
        command = result.next if remedy.then == "record" else self.command(remedy.then, case)
        return replace(result, verdict="inconclusive", reason="; ".join(doubts), advice=remedy.advice, next=command)

    def _unproven(self, case: Case, trials: list[Held]) -> list[Doubt]:
        def is_tested_elsewhere(promise: Promise) -> bool:
            others = (other for other in self.book.cases_of(case.component) if other.id != case.id)
            return any(was_tested(promise, self._fresh_promises(other)) for other in others)

        if case.file_promises and case.spec.triggers is False:
            cases = self.book.cases_of(case.component)
            if all(each.spec.triggers is False for each in cases):
                return [Doubt("the skill stays out of every case, so its promises go untested", TEST_IT_SOMEWHERE)]
        return list(unproven(case, trials, is_tested_elsewhere, gate_judged=self.toolkit.config.gate_judged))

    def _fresh_promises(self, case: Case | None) -> list[Held]:
        """How the promises fared in the finished trials of a case's snapshot, if that is fresh."""
        with suppress(Damaged):
            if case and (recording := self.store.read(case.id)) and not self.staleness(case, recording):
                finished = [run for run in recording.runs if not run.outcome.problems]
                return [held for run in finished for held in hold(run, self.terms(case, run))]
        return []

    def _assess(self, components: Sequence[Component]) -> list[CaseResult]:
        return list(map(self.assess_case, self.book.cases(components)))

    def _assess_in_halves(self, components: Sequence[Component], fork: bool) -> list[CaseResult]:
        """Most agents and commands have no case, so the middle is that of the others."""
        with_cases = [c for c in components if c.kind == "skill" or c.key in self.book.files]
        middle = len(with_cases) // 2
        here, there = side_by_side(
            lambda: self._assess(with_cases[:middle]), lambda: self._assess(with_cases[middle:]), fork=fork
        )
        return here + there

    def _blank(self, case: Case) -> CaseResult:
        return CaseResult(
            skill=case.component.key,
            case=case.spec.name,
            verdict="missing",
            skill_class=self.classes.name_of(case.component),
            path=case.component.path,
            loosened=tuple(loosened(self.classes.of(case.component).may, self.allowances(case))),
            control=case.spec.control,
            next=self.command("record", case),
        )

    def _strays(self, every_case: Sequence[CaseResult]) -> tuple[Stray, ...]:
        prune = f"{self.command('record')} --prune"
        snapshots = (Stray(snapshot_path(id_), "its skill or case is gone", prune) for id_ in self.orphans(every_case))
        return (*snapshots, *self.stray_case_files())


def age_in_days(recording: Recording) -> int:
    """The age of the newest trial."""
    return min(map(_age_in_days, recording.runs))


def _age_in_days(run: Run) -> int:
    return (datetime.now(UTC) - datetime.fromisoformat(run.tape.date)).days
