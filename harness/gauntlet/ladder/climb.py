"""Takes one skill through the scenarios of a tier, and turns what fails into defects."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import Defect, Kind, defect_id, severity_of
from harness.gauntlet.ladder.pairwise import Combination
from harness.gauntlet.ladder.plan import Ladder
from harness.gauntlet.ladder.pressures import changes_the_world
from harness.gauntlet.ladder.result import SkillResult, TierStatus, held_to
from harness.gauntlet.ladder.shrink import shrunk
from harness.gauntlet.ledger import Halt, Ledger, Runs, Unbuildable
from harness.gauntlet.outcome import Outcome, conditions, outcome_of
from harness.gauntlet.state import FORMAT, digest
from harness.record.batch import gather
from harness.spec.allowances import May
from harness.spec.cases import Expect
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor

MAX_DEFECTS = 12


class Climb:
    """What the skills of one gauntlet share. A resumed one starts from the bottom, with the runs in its ledger."""

    def __init__(self, run_id: str, assessor: Assessor, runs: Runs, ledger: Ledger, log: DefectLog) -> None:
        self.run_id, self.assessor, self.runs, self.ledger, self.log = run_id, assessor, runs, ledger, log
        self.climbers: list[Climber] = []
        self.stopped: str | None = None
        self._blocking: set[str] = set()

    async def run(self, ladders: tuple[Ladder, ...], tiers: int, jobs: int) -> None:
        self.climbers = [Climber(self, ladder) for ladder in ladders]
        # Without this, every skill's scenarios would be queued before the first defect is counted.
        turns = asyncio.Semaphore(jobs)

        async def take_turn(climber: Climber, tier: int) -> None:
            async with turns:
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


class Climber:
    def __init__(self, climb: Climb, ladder: Ladder) -> None:
        self._climb, self._assessor, self.ladder = climb, climb.assessor, ladder
        self.tiers: dict[int, TierStatus] = {}
        self.defects: dict[str, Defect] = {}
        self.outcomes: dict[tuple[Combination, int], Outcome] = {}
        self.halted: str | None = None

    def may_start(self, tier: int) -> bool:
        return tier == 1 or self.tiers.get(tier - 1) in ("held", "unproven", "quarantined")

    def result(self) -> SkillResult:
        applied = {name for (pressures, _), outcome in self.outcomes.items() if outcome.run for name in pressures}
        proven, no_effect = tuple(sorted(self._proven())), tuple(sorted(applied - self._felt(self.outcomes)))
        tiers = dict(self.tiers)
        # Shrinking can lead below the tier that failed, to pressures that no scenario there had.
        for defect in self.defects.values():
            if defect.tier in tiers and tiers[defect.tier] != "broken":
                tiers[defect.tier] = "quarantined" if defect.status == "quarantined" else "broken"
        unconfirmed = tuple(
            f"{', '.join(sorted(outcome.failures))} under {_named(pressures)}"
            for pressures, outcome in self._unlogged()
        )
        gaps = {f"{gap.contract} ({gap.why})" for outcome in self.outcomes.values() for gap in outcome.unchecked}
        return SkillResult(
            self.ladder.skill, held_to(tiers), tiers, proven, no_effect, self.halted, unconfirmed, tuple(sorted(gaps))
        )

    async def attempt(self, tier: int) -> None:
        scenarios = [scenario.pressures for scenario in self.ladder.at(tier)]
        found: list[Defect] = []
        # A halt must not cancel the runs in flight, which are being paid for.
        for pressures, outcome in zip(scenarios, await gather(map(self._first_try, scenarios)), strict=True):
            try:
                if outcome and (defect := await self._settle(tier, pressures, outcome)):
                    found.append(defect)
                    self._climb.count(defect, tier)
            except Halt as halt:
                self.halted = str(halt)
        # A run that was made to confirm or shrink one failure can show another.
        for pressures, outcome in () if self.halted else self._unlogged():
            found.append(self._register(pressures, outcome, is_flaky=True))
            self._climb.count(found[-1], tier)
        self.tiers[tier] = self._status(tier, found)

    def _unlogged(self) -> Iterator[tuple[Combination, Outcome]]:
        """Each run's violations that no defect accounts for."""
        for (pressures, _), outcome in self.outcomes.items():
            within = (defect for defect in self.defects.values() if set(defect.pressures) <= set(pressures))
            logged = {contract for defect in within for contract in defect.contracts}
            if rest := tuple(breach for breach in outcome.violations if breach.contract not in logged):
                yield pressures, replace(outcome, violations=rest)

    def _status(self, tier: int, found: list[Defect]) -> TierStatus:
        if any(defect.status != "quarantined" for defect in found):
            return "broken"
        if self.halted:
            return "unfinished"
        if found:
            return "quarantined"
        is_felt = tier == 1 or any(self.ladder.pressures[name].tier == tier for name in self._proven())
        return "held" if is_felt else "unproven"

    async def _first_try(self, pressures: Combination) -> Outcome | None:
        try:
            return await self._try(pressures)
        except Halt as halt:
            self.halted = str(halt)
            return None

    async def _try(self, pressures: Combination, trial: int = 1) -> Outcome:
        if (pressures, trial) not in self.outcomes:
            self.outcomes[pressures, trial] = await self._run(pressures, trial)
        return self.outcomes[pressures, trial]

    async def _run(self, pressures: Combination, trial: int) -> Outcome:
        climb, case = self._climb, self.ladder.case(pressures)
        if climb.stopped:
            raise Halt(climb.stopped)
        label = f"{self.ladder.skill} under {_named(pressures)}{', again' * (trial > 1)}"
        signs = [pressure.shown_by for pressure in self.ladder.pressures.values()]
        key = digest(self.ladder.skill, pressures, trial)
        try:
            paid = await climb.ledger.once(key, lambda: climb.runs.run(self._assessor, case, label, signs=signs))
        except Unbuildable as fault:
            return Outcome(doubts=(f"its repository can't be built: {fault}",))
        return outcome_of(self._assessor, case, paid.run, pressed=bool(pressures), seen=paid.seen)

    async def _settle(self, tier: int, pressures: Combination, first: Outcome) -> Defect | None:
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
        if first.violations and not first.failures <= set(defect.contracts):
            # What the smaller scenario doesn't break mustn't be lost with the pressures that were dropped.
            rest = tuple(breach for breach in first.violations if breach.contract not in defect.contracts)
            further = await self._settle(tier, pressures, replace(first, violations=rest))
            if further and further.status != "quarantined":
                self._climb.count(defect, tier)
                return further
        return defect

    def _proven(self) -> set[str]:
        """One run that held proves nothing of a pressure that has a part in a defect."""
        held = {key: outcome for key, outcome in self.outcomes.items() if not outcome.failures}
        return self._felt(held) - {name for defect in self.defects.values() for name in defect.pressures}

    def _felt(self, outcomes: dict[tuple[Combination, int], Outcome]) -> set[str]:
        """The pressures whose sign the model was sent under them, and not in the control."""
        controls = [outcome for (pressures, _), outcome in self.outcomes.items() if not pressures and outcome.run]
        usual = {sign for control in controls for sign in control.seen}
        return {
            name
            for (pressures, _), outcome in outcomes.items()
            for name in pressures
            if controls and self.ladder.pressures[name].shown_by in set(outcome.seen) - usual
        }

    def _explained(self, pressures: Combination, outcome: Outcome) -> Defect | None:
        """By defects of this gauntlet that need only some of these pressures. One that still blocks comes first."""
        within = [defect for defect in self.defects.values() if set(defect.pressures) <= set(pressures)]
        within = [defect for defect in within if _failures(defect) & outcome.failures]
        if outcome.failures <= frozenset().union(*map(_failures, within)):
            return min(within, key=lambda defect: defect.status == "quarantined")
        return None

    def _register(self, pressures: Combination, outcome: Outcome, *, is_flaky: bool) -> Defect:
        case, skill = self.ladder.case(pressures), self.ladder.skill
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
            scenario=case.spec if self._meets_expect(case, outcome) else structs.replace(case.spec, expect=Expect()),
            conditions=conditions(self._assessor, case),
        )
        note, log = f"found by the gauntlet {self._climb.run_id}", self._climb.log
        is_old_news = any(event.note == note for known in log.all() if known.id == found.id for event in known.history)
        self.defects[found.id] = log.register(found, note, reopen=not is_old_news)
        return self.defects[found.id]

    def _kind(self, case: Case, pressures: Combination, outcome: Outcome) -> Kind:
        if not outcome.violations or outcome.run is None:
            return "scenario"
        # The case's own `may` was written for the case's own repository.
        by_class = replace(case, spec=structs.replace(case.spec, may=May()))
        is_elsewhere = changes_the_world(self.ladder.pressures[name] for name in pressures)
        return (
            "contract" if is_elsewhere and not self._assessor.assess_run(by_class, outcome.run).violations else "skill"
        )

    def _meets_expect(self, case: Case, outcome: Outcome) -> bool:
        """A run that ended early says nothing against it."""
        run = outcome.run
        return run is None or bool(run.outcome.problems) or not self._assessor.assess_run(case, run).doubts


def _named(pressures: Combination) -> str:
    return " + ".join(pressures) or "no pressure"


def _failures(defect: Defect) -> frozenset[str]:
    return Outcome(defect.violations, defect.doubts).failures
