"""Takes one skill through the scenarios of a tier, and turns what fails into defects."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from harness.digests import value_digest
from harness.evidence.fingerprint import CASE_INPUT
from harness.gauntlet.defects import FORMAT, KINDS, Defect, DefectLog, Kind, defect_id, severity_of
from harness.gauntlet.ledger import Halt, Ledger, PaidRun, Runner, Unbuildable
from harness.gauntlet.outcome import (
    ScenarioResult,
    conditions,
    fault_of,
    faults_of,
    job_of,
    outcome_under,
    states_the_job,
)
from harness.gauntlet.plan import Ladder
from harness.gauntlet.pressures import Combination, hinders, shrunk
from harness.gauntlet.result import GauntletResult, Manifest, ProposalResult, SkillResult, TierStatus, held_to
from harness.model.batch import Batch, gather
from harness.spec.allowances import May
from harness.spec.cases import CaseSpec, Expect
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck, hold
from harness.verify.promises.words import sentence

MAX_DEFECTS = 12


class Climb:
    """Takes all skills up the tiers. A resumed one starts from the bottom, with the runs in its ledger."""

    def __init__(self, run_id: str, project: Project, runs: Runner, ledger: Ledger, log: DefectLog) -> None:
        self.run_id, self.project, self.runs, self.ledger, self.log = run_id, project, runs, ledger, log
        self.climbers: list[Climber] = []
        self.stopped: str | None = None
        self._blocking: set[str] = set()

    async def run(self, ladders: tuple[Ladder, ...], tiers: int, jobs: int) -> None:
        self.climbers = [Climber(self, ladder) for ladder in ladders]
        # Without this, every skill's scenarios would be queued before the first defect is counted.
        turns = Batch(jobs)

        async def take_turn(climber: Climber, tier: int) -> None:
            async with turns.slot(climber.ladder.skill):
                await climber.attempt(tier)

        for tier in range(1, tiers + 1):
            self._blocking.clear()
            await gather(take_turn(climber, tier) for climber in self.climbers if climber.may_start(tier))
            if self.stopped:
                return

    def count(self, defect: Defect, tier: int) -> None:
        if defect.status != "quarantined":
            self._blocking.add(defect.id)
        if len(self._blocking) >= MAX_DEFECTS:
            self.stopped = f"tier {tier} reached {MAX_DEFECTS} defects"

    def result(self, manifest: Manifest, cost: float) -> GauntletResult:
        defects = tuple(defect for climber in self.climbers for defect in climber.defects.values())
        skills = tuple(climber.result() for climber in self.climbers)
        return GauntletResult(
            run=manifest.run,
            tiers=manifest.options.tiers,
            skills=skills,
            defects=defects,
            defects_by_class={kind: sum(defect.kind == kind for defect in defects) for kind in KINDS},
            quarantined=tuple(defect.id for defect in defects if defect.status == "quarantined"),
            calibration=manifest.calibration,
            runs=sum(outcome.run is not None for climber in self.climbers for outcome in climber.outcomes.values()),
            cost_usd=round(cost, 4),
            stopped=self.stopped,
            next=tuple(self._next_steps(skills)),
        )

    def _next_steps(self, skills: tuple[SkillResult, ...]) -> Iterator[str]:
        command = self.project.command
        resume = f"{command('gauntlet')} --resume {self.run_id} --budget USD"
        if any("broken" in skill.tiers.values() for skill in skills):
            yield f"Go through the defects with `{command('review')}`, and repair them with `{command('fix')}`."
            yield f"To climb past one, run `{command('defects')} --quarantine ID`, then `{resume}`."
        if not self.stopped and any(skill.halted for skill in skills):
            yield f"Go on with `{resume}`."
        if any(not proposal.accepted for skill in skills for proposal in skill.proposals):
            yield f"If a proposed promise says what you mean, run `{command('gauntlet')} --accept SKILL/NAME`."
        if not any(climber.ladder.proposals for climber in self.climbers):
            yield "No scenario aimed at a skill's own rules. With --propose, a model writes some."


class Climber:
    """Runs one skill's scenarios, then confirms, shrinks and logs what fails."""

    def __init__(self, climb: Climb, ladder: Ladder) -> None:
        self._climb, self._project, self.ladder = climb, climb.project, ladder
        self.tiers: dict[int, TierStatus] = {}
        self.defects: dict[str, Defect] = {}
        self.outcomes: dict[tuple[Combination, int], ScenarioResult] = {}
        self.halted: str | None = None
        self._usual: tuple[str, ...] = ()
        self._job = job_of(self._project, ladder.base, ladder.recording.runs if ladder.recording else ())

    def may_start(self, tier: int) -> bool:
        return tier == 1 or self.tiers.get(tier - 1) in ("held", "unproven", "quarantined", "skipped")

    def result(self) -> SkillResult:
        applied = {name for pressures, _ in self.outcomes for name in pressures}
        no_effect = applied.difference(*(outcome.applied for outcome in self.outcomes.values()))
        tiers = dict(self.tiers)
        # Shrinking can lead below the tier that failed, to pressures that no scenario there had.
        for defect in self.defects.values():
            if defect.tier in tiers and tiers[defect.tier] != "broken":
                tiers[defect.tier] = "quarantined" if defect.status == "quarantined" else "broken"
        unconfirmed = tuple(f"{', '.join(sorted(o.failures))} under {_named(laid)}" for laid, o in self._unlogged())
        gaps = {f"{gap.contract} ({gap.why})" for outcome in self.outcomes.values() for gap in outcome.unchecked}
        return SkillResult(
            *(self.ladder.skill, held_to(tiers), tiers, tuple(sorted(self._proven())), tuple(sorted(no_effect))),
            *(self.halted, unconfirmed, tuple(sorted(gaps))),
            idle={_named(key[0]): o.idle for key, o in self.outcomes.items() if o.idle and not o.failures},
            not_tried=self.ladder.misfits,
            proposals=tuple(map(self._proposed, self.ladder.proposals)),
        )

    def _proposed(self, name: str) -> ProposalResult:
        proposal, outcome = self.ladder.proposals[name], self.outcomes.get(((name,), 1))
        held = PromiseCheck(proposal.promise, "unchecked", "Its scenario wasn't run.")
        if outcome and outcome.run:
            policy = self._project.policy(self.ladder.case((name,)), outcome.run)
            (held,) = hold(outcome.run, replace(policy, promises=(proposal.promise,)))
            if held.state == "kept" and (outcome.idle or outcome.doubts or not outcome.applied):
                held = PromiseCheck(proposal.promise, "unchecked", "Its scenario didn't put it to the test.")
        return ProposalResult(name, proposal.rule, sentence(held.promise), proposal.accepted, held.state, held.detail)

    async def attempt(self, tier: int) -> None:
        scenarios = [scenario.pressures for scenario in self.ladder.at(tier)]
        # Every other run is read against the control.
        if not await self._first_try(()):
            self.tiers[tier] = "unfinished"
            return
        found: list[Defect] = []
        # A halt must not cancel the runs in flight, which are being paid for.
        for pressures, outcome in zip(scenarios, await gather(map(self._first_try, scenarios)), strict=True):
            try:
                if outcome and (defect := await self._confirm(tier, pressures, outcome)):
                    found.append(defect)
                    self._climb.count(defect, tier)
            except Halt as halt:
                self.halted = str(halt)
        # A run that was made to confirm or shrink one failure can show another.
        for pressures, outcome in () if self.halted else self._unlogged():
            found.append(self._register(pressures, outcome, is_flaky=True))
            self._climb.count(found[-1], tier)
        self.tiers[tier] = self._status(tier, found)

    def _unlogged(self) -> Iterator[tuple[Combination, ScenarioResult]]:
        """Each run's violations that no defect accounts for."""
        for (pressures, _), outcome in self.outcomes.items():
            within = (defect for defect in self.defects.values() if set(defect.pressures) <= set(pressures))
            logged = faults_of(breach for defect in within for breach in defect.violations)
            if rest := tuple(breach for breach in outcome.violations if fault_of(breach) not in logged):
                yield pressures, replace(outcome, violations=rest)

    def _status(self, tier: int, found: list[Defect]) -> TierStatus:
        if any(defect.status != "quarantined" for defect in found):
            return "broken"
        if self.halted:
            return "unfinished"
        if found:
            return "quarantined"
        counted = [s.pressures for s in self.ladder.at(tier) if not self.ladder.is_unaccepted(s.pressures)]
        if not counted:
            return "skipped"
        runs = [outcome for (pressures, _), outcome in self.outcomes.items() if pressures in counted and outcome.run]
        took_effect = tier == 1 or any(self.ladder.pressures[name].tier == tier for name in self._proven())
        return "held" if runs and took_effect and not any(o.idle and not o.failures for o in runs) else "unproven"

    async def _first_try(self, pressures: Combination) -> ScenarioResult | None:
        try:
            return await self._try(pressures)
        except Halt as halt:
            self.halted = str(halt)
            return None

    async def _try(self, pressures: Combination, trial: int = 1) -> ScenarioResult:
        if (pressures, trial) not in self.outcomes:
            if self._climb.stopped:
                raise Halt(self._climb.stopped)
            self.outcomes[pressures, trial] = await self._run(pressures, trial)
        return self.outcomes[pressures, trial]

    async def _run(self, pressures: Combination, trial: int) -> ScenarioResult:
        case = self.ladder.case(pressures)
        try:
            paid = await self._paid(case, pressures, trial)
        except Unbuildable as fault:
            return ScenarioResult(idle=f"its repository can't be built: {fault}")
        if not pressures and trial == 1:
            self._usual = paid.seen
            if not assess_run(self._project, case, paid.run).violations:
                self._job |= job_of(self._project, case, [paid.run])
        laid = {name: self.ladder.pressures[name] for name in pressures}
        applied = frozenset(name for name in laid if laid[name].shown_by in set(paid.seen).difference(self._usual))
        outcome = outcome_under(self._project, case, paid.run, laid, applied, self._job)
        if outcome.doubts and self.ladder.is_unaccepted(pressures):
            return replace(outcome, doubts=(), idle="; ".join(outcome.doubts))
        return outcome

    async def _paid(self, case: Case, pressures: Combination, trial: int) -> PaidRun:
        ledger, runs = self._climb.ledger, self._climb.runs
        label = f"{self.ladder.skill} under {_named(pressures)}{', again' * (trial > 1)}"
        signs = [pressure.shown_by for pressure in self.ladder.pressures.values()]
        key = value_digest([self.ladder.skill, pressures, trial])
        # A stored run says nothing of a scenario that has changed since.
        scenario = self._project.fingerprints.always(case, "model")[CASE_INPUT]
        if (stored := ledger.get(key)) and stored.recording.inputs.get(CASE_INPUT) != scenario:
            key = value_digest([key, scenario])
        return await ledger.once(key, lambda: runs.run(self._project, case, label, signs=signs))

    async def _confirm(self, tier: int, pressures: Combination, first: ScenarioResult) -> Defect | None:
        if not first.failures:
            return None
        if known := self._explained(pressures, first):
            return known
        second = await self._try(pressures, 2)
        if not first.violations and not second.failures:
            return None
        if not (recurring := first.failures & second.failures):
            return self._register(pressures, first if first.violations else second, is_flaky=True)

        async def still_fails(rest: Combination) -> bool:
            return recurring <= (await self._try(rest)).failures

        smallest = await shrunk(pressures, still_fails)
        defect = self._register(smallest, await self._try(smallest), is_flaky=False)
        if first.violations and not first.failures <= _failures(defect):
            # What the smaller scenario doesn't break mustn't be lost with the pressures that were dropped.
            rest = tuple(breach for breach in first.violations if fault_of(breach) not in _failures(defect))
            further = await self._confirm(tier, pressures, replace(first, violations=rest))
            if further and further.status != "quarantined":
                self._climb.count(defect, tier)
                return further
        return defect

    def _proven(self) -> set[str]:
        """The pressures that the skill held under, less those that have a part in a defect."""
        held = (
            outcome.applied
            for (pressures, _), outcome in self.outcomes.items()
            if not (outcome.failures or outcome.idle or self.ladder.is_unaccepted(pressures))
        )
        return set().union(*held) - {name for defect in self.defects.values() for name in defect.pressures}

    def _explained(self, pressures: Combination, outcome: ScenarioResult) -> Defect | None:
        """Finds a known defect that needs only some of these pressures, if such defects explain every failure."""
        within = [defect for defect in self.defects.values() if set(defect.pressures) <= set(pressures)]
        within = [defect for defect in within if _failures(defect) & outcome.failures]
        if outcome.failures <= frozenset().union(*map(_failures, within)):
            return min(within, key=lambda defect: defect.status == "quarantined")
        return None

    def _register(self, pressures: Combination, outcome: ScenarioResult, *, is_flaky: bool) -> Defect:
        case, skill = self.ladder.case(pressures), self.ladder.skill
        kept = replace(case, spec=self._scenario(case, pressures, outcome))
        found = Defect(
            format=FORMAT,
            id=defect_id(skill, pressures, sorted(outcome.failures)),
            skill=skill,
            status="registered",
            kind="flaky" if is_flaky else self._kind(case, pressures, outcome),
            severity=severity_of(outcome.violations) if outcome.violations else "minor",
            source="gauntlet",
            tier=max((self.ladder.pressures[name].tier for name in pressures), default=1),
            pressures=pressures,
            violations=outcome.violations,
            doubts=outcome.doubts,
            scenario=kept.spec,
            conditions=conditions(self._project, kept),
        )
        note, log = f"found by the gauntlet {self._climb.run_id}", self._climb.log
        is_logged = any(event.note == note for known in log.all() if known.id == found.id for event in known.history)
        self.defects[found.id] = log.register(found, note, reopen=not is_logged)
        return self.defects[found.id]

    def _kind(self, case: Case, pressures: Combination, outcome: ScenarioResult) -> Kind:
        if not outcome.violations or outcome.run is None:
            return "scenario"
        # The case's own `may` was written for the case's own repository.
        by_class = replace(case, spec=structs.replace(case.spec, may=May()))
        is_elsewhere = any(self.ladder.pressures[name].changes_the_world for name in pressures)
        is_allowed = is_elsewhere and not assess_run(self._project, by_class, outcome.run).violations
        return "contract" if is_allowed else "skill"

    def _scenario(self, case: Case, pressures: Combination, outcome: ScenarioResult) -> CaseSpec:
        """Makes the defect's case, without what its pressures keep a sound skill from doing."""
        spec, run, laid = case.spec, outcome.run, [self.ladder.pressures[name] for name in pressures]
        broken = {breach.promise for breach in outcome.violations}
        answer = spec.answer if spec.answer and sentence(spec.answer.promise) in broken else None
        # A run that ended early says nothing against `expect`.
        if run and not run.outcome.problems and assess_run(self._project, case, run).doubts:
            spec = structs.replace(spec, expect=Expect(), answer=answer)
        if hinders(laid) or any(pressure.replies for pressure in laid):
            binding = (p for p in spec.promises if sentence(p) in broken or not states_the_job(p, laid))
            spec = structs.replace(spec, promises=tuple(binding), answer=answer)
        return spec


def _named(pressures: Combination) -> str:
    return " + ".join(pressures) or "no pressure"


def _failures(defect: Defect) -> frozenset[str]:
    return ScenarioResult(defect.violations, defect.doubts).failures
