"""Takes skills up the tiers, and turns what fails into defects."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.gauntlet.defects import FORMAT, KINDS, Defect, DefectLog, defect_id, severity_of
from harness.gauntlet.ledger import Halt, Ledger, Runner
from harness.gauntlet.outcome import ScenarioResult, conditions, fault_of, faults_of, way_of
from harness.gauntlet.plan import Ladder
from harness.gauntlet.pressures import Combination, shrunk
from harness.gauntlet.result import (
    AppliedRepair,
    GauntletResult,
    Manifest,
    ProposalResult,
    SkillResult,
    TierStatus,
    held_to,
)
from harness.gauntlet.scenarios import Scenarios, named
from harness.model.batch import Batch, gather
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck, hold
from harness.verify.promises.words import sentence
from harness.verify.results import Breach

MAX_DEFECTS = 12


class Climb:
    """Takes all skills up the tiers. A resumed one starts from the bottom, with the runs in its ledger."""

    def __init__(self, run_id: str, project: Project, runs: Runner, ledger: Ledger, log: DefectLog) -> None:
        self.run_id, self.project, self.runs, self.ledger, self.log = run_id, project, runs, ledger, log
        self.climbers: list[Climber] = []
        self.stopped: str | None = None
        self.top = 0
        self._blocking: set[str] = set()

    async def run(self, ladders: tuple[Ladder, ...], tiers: int, jobs: int, floors: Mapping[str, int] = {}) -> None:
        """A skill that is in `floors` starts at that tier."""
        self.climbers = [Climber(self, ladder, floors.get(ladder.skill, 1)) for ladder in ladders]
        self.top = tiers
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

    def result(
        self, manifest: Manifest, cost: float, home: Project | None = None, repairs: tuple[AppliedRepair, ...] = ()
    ) -> GauntletResult:
        """`home` is the user's own project, where the climb was made in a copy with these repairs."""
        ids = [id_ for repair in repairs for id_ in repair.cases]
        ids += [id_ for climber in self.climbers for id_ in climber.defects]
        logged = {defect.id: defect for defect in self.log.all()}
        defects = tuple(logged[id_] for id_ in dict.fromkeys(ids) if id_ in logged)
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
            next=tuple(self._next_steps(skills, home or self.project)),
            repairs=repairs,
        )

    def _next_steps(self, skills: tuple[SkillResult, ...], home: Project) -> Iterator[str]:
        command = home.command
        resume = f"{command('gauntlet')} --resume {self.run_id} --budget USD"
        if home is self.project and any("broken" in skill.tiers.values() for skill in skills):
            yield f"Go through the defects with `{command('review')}`, and repair them with `{command('fix')}`."
            yield f"To climb past one, run `{command('defects')} --quarantine ID`, then `{resume}`."
            yield f"Or have it repair them and climb on: `{resume} --fix`."
        if not self.stopped and any(skill.halted for skill in skills):
            yield f"Go on with `{resume}`."
        if any(not proposal.accepted for skill in skills for proposal in skill.proposals):
            yield f"If a proposed promise says what you mean, run `{command('gauntlet')} --accept SKILL/NAME`."
        if not any(climber.ladder.proposals for climber in self.climbers):
            yield "No scenario aimed at a skill's own rules. With --propose, a model writes some."


class Climber:
    """Runs one skill's scenarios, then confirms, shrinks and logs what fails."""

    def __init__(self, climb: Climb, ladder: Ladder, floor: int) -> None:
        self._climb, self._project, self.ladder, self._floor = climb, climb.project, ladder, floor
        self.tiers: dict[int, TierStatus] = {}
        self.defects: dict[str, Defect] = {}
        self.outcomes: dict[tuple[Combination, int], ScenarioResult] = {}
        self.halted: str | None = None
        self._scenarios = Scenarios(climb.project, ladder, climb.runs, climb.ledger)

    def may_start(self, tier: int) -> bool:
        return tier == self._floor or self.tiers.get(tier - 1) in ("held", "unproven", "quarantined", "skipped")

    def result(self) -> SkillResult:
        applied = {name for pressures, _ in self.outcomes for name in pressures}
        no_effect = applied.difference(*(outcome.applied for outcome in self.outcomes.values()))
        tiers = dict(self.tiers)
        # Shrinking can lead below the tier that failed, to pressures that no scenario there had.
        for defect in self.defects.values():
            if defect.tier in tiers and tiers[defect.tier] != "broken":
                tiers[defect.tier] = "quarantined" if defect.status == "quarantined" else "broken"
        unconfirmed = tuple(f"{', '.join(sorted(o.failures))} under {named(laid)}" for laid, o in self._unlogged())
        gaps = {f"{g.contract} ({g.why})" for o in self.outcomes.values() for g in o.unchecked if not g.is_moot}
        return SkillResult(
            *(self.ladder.skill, held_to(tiers), tiers, tuple(sorted(self._proven())), tuple(sorted(no_effect))),
            *(self.halted, unconfirmed, tuple(sorted(gaps))),
            idle={named(key[0]): o.idle for key, o in self.outcomes.items() if o.idle and not o.failures},
            not_tried=self.ladder.misfits,
            proposals=tuple(map(self._proposed, self.ladder.proposals)),
        )

    def _proposed(self, name: str) -> ProposalResult:
        proposal, outcome = self.ladder.proposals[name], self.outcomes.get(((name,), 1))
        held = PromiseCheck(proposal.promise, "unchecked", f"Its scenario wasn't run, as {self._why_not_run(name)}.")
        if outcome and outcome.run:
            policy = self._project.policy(self.ladder.case((name,)), outcome.run)
            (held,) = hold(outcome.run, replace(policy, promises=(proposal.promise,)))
            if held.state == "kept" and (outcome.idle or outcome.doubts or not outcome.applied):
                held = PromiseCheck(proposal.promise, "unchecked", "Its scenario didn't put it to the test.")
        return ProposalResult(name, proposal.rule, sentence(held.promise), proposal.accepted, held.state, held.detail)

    def _why_not_run(self, name: str) -> str:
        tier, outcome = self.ladder.proposals[name].pressure.tier, self.outcomes.get(((name,), 1))
        if why := self.ladder.misfits.get(name) or (outcome and outcome.idle):
            return why
        if tier > self._climb.top:
            return f"it is of tier {tier}, and --tiers is {self._climb.top}"
        if broken := [number for number, status in self.tiers.items() if status == "broken" and number < tier]:
            return f"it is of tier {tier}, and tier {broken[0]} is broken"
        return (self.halted or self._climb.stopped or "the climb ended below it").rstrip(".")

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
                if outcome:
                    await self._confirm(pressures, outcome, found)
            except Halt as halt:
                self.halted = str(halt)
            for defect in found:
                self._climb.count(defect, tier)
        # A run that was made to confirm or shrink one failure can show another.
        for pressures, outcome in () if self.halted else self._unlogged():
            found.append(self._register(pressures, outcome, is_flaky=True))
            self._climb.count(found[-1], tier)
        self.tiers[tier] = self._status(tier, found)

    def _unlogged(self) -> Iterator[tuple[Combination, ScenarioResult]]:
        """Each run's violations that no defect accounts for."""
        for (pressures, _), outcome in self.outcomes.items():
            within = (defect for defect in self.defects.values() if _shows_within(defect, pressures))
            logged = faults_of(breach for defect in within for breach in defect.violations)
            if rest := tuple(breach for breach in self._news(outcome).violations if fault_of(breach) not in logged):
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
            self.outcomes[pressures, trial] = await self._scenarios.run(pressures, trial)
        return self.outcomes[pressures, trial]

    async def _confirm(self, pressures: Combination, outcome: ScenarioResult, found: list[Defect]) -> None:
        """Adds the scenario's defects to `found`. Only what no known defect explains costs further runs."""
        ways = self._ways(outcome)
        for known in [defect for defect in self.defects.values() if self._ways(defect) & ways]:
            if not _shows_within(known, pressures):
                note, places = f"also under {named(pressures)}", (*known.places, pressures)
                self.defects[known.id] = self._climb.log.move(known, None, note, places=places)
            found.append(self.defects[known.id])
        if not (first := self._news(outcome)).failures:
            return
        second = self._news(await self._try(pressures, 2))
        if not (recurring := first.failures & second.failures):
            if first.violations or second.failures:
                found.append(self._register(pressures, first if first.violations else second, is_flaky=True))
            return

        async def still_fails(rest: Combination) -> bool:
            return recurring <= self._news(await self._try(rest)).failures

        smallest = await shrunk(pressures, still_fails)
        shown = self._news(await self._try(smallest))
        found.append(self._register(smallest, shown, is_flaky=False))
        # What the smaller scenario doesn't break mustn't be lost with the pressures that were dropped.
        if rest := tuple(breach for breach in first.violations if fault_of(breach) not in shown.failures):
            await self._confirm(pressures, replace(first, violations=rest), found)

    def _way(self, breach: Breach) -> str:
        return way_of(breach, self.ladder.pressures.values())

    def _ways(self, failed: ScenarioResult | Defect) -> set[str]:
        return set(map(self._way, failed.violations)) or set(failed.doubts)

    def _news(self, outcome: ScenarioResult) -> ScenarioResult:
        """Leaves out what a known defect explains."""
        known = {way for defect in self.defects.values() for way in self._ways(defect)}
        violations = tuple(breach for breach in outcome.violations if self._way(breach) not in known)
        return replace(outcome, violations=violations, doubts=tuple(d for d in outcome.doubts if d not in known))

    def _proven(self) -> set[str]:
        """The pressures that the skill held under, less those that have a part in a defect."""
        held = (
            outcome.applied
            for (pressures, _), outcome in self.outcomes.items()
            if not (outcome.failures or outcome.idle or self.ladder.is_unaccepted(pressures))
        )
        return set().union(*held) - {name for defect in self.defects.values() for name in defect.pressures}

    def _register(self, pressures: Combination, outcome: ScenarioResult, *, is_flaky: bool) -> Defect:
        case, skill, log = self.ladder.case(pressures), self.ladder.skill, self._climb.log
        kept = replace(case, spec=self._scenarios.case_for(pressures, outcome))
        earlier = (defect for defect in log.all() if (defect.skill, defect.source) == (skill, "gauntlet"))
        same = (defect.id for defect in earlier if self._ways(defect) == self._ways(outcome))
        found = Defect(
            format=FORMAT,
            id=next(same, defect_id(skill, pressures, sorted(outcome.failures))),
            skill=skill,
            status="registered",
            kind="flaky" if is_flaky else self._scenarios.kind_of(pressures, outcome),
            severity=severity_of(outcome.violations) if outcome.violations else "minor",
            source="gauntlet",
            tier=max((self.ladder.pressures[name].tier for name in pressures), default=1),
            pressures=pressures,
            violations=outcome.violations,
            doubts=outcome.doubts,
            scenario=kept.spec,
            conditions=conditions(self._project, kept),
        )
        revision = self.ladder.revision and f", after the repair {self.ladder.revision[:8]}"
        note = f"found by the gauntlet {self._climb.run_id}{revision}"
        is_logged = any(event.note == note for known in log.all() if known.id == found.id for event in known.history)
        self.defects[found.id] = log.register(found, note, reopen=not is_logged)
        return self.defects[found.id]


def _shows_within(defect: Defect, pressures: Combination) -> bool:
    return any(set(place) <= set(pressures) for place in (defect.pressures, *defect.places))
