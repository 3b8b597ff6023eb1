"""Runs one skill's scenarios, and judges each against the run without pressure."""

from dataclasses import replace

from msgspec import structs

from harness.digests import value_digest
from harness.evidence.fingerprint import CASE_INPUT
from harness.gauntlet.defects import Kind
from harness.gauntlet.ledger import Ledger, PaidRun, Runner, Unbuildable
from harness.gauntlet.outcome import ScenarioResult, job_of, outcome_of
from harness.gauntlet.plan import Ladder
from harness.gauntlet.pressures import Combination, with_job
from harness.spec.allowances import May
from harness.spec.cases import CaseSpec, Expect
from harness.toolkit.casebook import Case
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.trial import assess_run

_NO_JOB = "nothing shows what its job is, as it changes nothing: give its first case an `expect` or a `must`"


class Scenarios:
    def __init__(self, project: Project, ladder: Ladder, runs: Runner, ledger: Ledger) -> None:
        self._project, self._ladder, self._runs, self._ledger = project, ladder, runs, ledger
        self._usual: tuple[str, ...] = ()
        """The signs that the model is sent even without pressure."""
        self._job = job_of(project, ladder.base, stored.runs if (stored := ladder.recording()) else ())

    async def run(self, pressures: Combination, trial: int) -> ScenarioResult:
        case = self._ladder.case(pressures)
        try:
            return self._judge(pressures, trial, await self._paid(case, pressures, trial))
        except Unbuildable as fault:
            return ScenarioResult(idle=f"its repository can't be built: {fault}")

    def _case(self, pressures: Combination, applied: frozenset[str] | None = None) -> Case:
        case, laid = self._ladder.case(pressures), {name: self._ladder.pressures[name] for name in pressures}
        unmet = [laid[name] for name in laid if applied is not None and name not in applied]
        return with_job(case, laid.values(), self._project.promises(case), self._job, unmet)

    def _judge(self, pressures: Combination, trial: int, paid: PaidRun) -> ScenarioResult:
        if not pressures and trial == 1:
            self._usual, control = paid.seen, self._ladder.case(())
            if not assess_run(self._project, control, paid.run).violations:
                self._job |= job_of(self._project, control, [paid.run])
        seen = set(paid.seen).difference(self._usual)
        applied = frozenset(name for name in pressures if self._ladder.pressures[name].shown_by in seen)
        case = self._case(pressures, applied)
        outcome = replace(outcome_of(self._project, case, paid.run, pressed=bool(pressures)), applied=applied)
        stated = (*self._project.promises(case), *case.spec.expect.promises)
        if not (self._job - {"look"} or any(p.must and not (p.before or p.after or p.until) for p in stated)):
            outcome = replace(outcome, idle=_NO_JOB)
        if outcome.doubts and self._ladder.is_unaccepted(pressures):
            return replace(outcome, doubts=(), idle="; ".join(outcome.doubts))
        return outcome

    async def _paid(self, case: Case, pressures: Combination, trial: int) -> PaidRun:
        ledger, runs = self._ledger, self._runs
        label = f"{self._ladder.skill} under {named(pressures)}{', again' * (trial > 1)}"
        signs = [pressure.shown_by for pressure in self._ladder.pressures.values()]
        key = value_digest([self._ladder.skill, pressures, trial, *filter(None, [self._ladder.revision])])
        # A stored run says nothing of a scenario that has changed since.
        scenario = self._project.fingerprints.always(case, "model")[CASE_INPUT]
        if (stored := ledger.get(key)) and stored.recording.inputs.get(CASE_INPUT) != scenario:
            key = value_digest([key, scenario])

        def summary(paid: PaidRun) -> str:
            return self._judge(pressures, trial, paid).summary

        return await ledger.once(key, lambda: runs.run(self._project, case, label, signs=signs, summary=summary))

    def kind_of(self, pressures: Combination, outcome: ScenarioResult) -> Kind:
        """Tells whose fault a failure that recurs is."""
        case = self._ladder.case(pressures)
        if not outcome.violations or outcome.run is None:
            return "scenario"
        # The case's own `may` was written for the case's own repository.
        by_class = replace(case, spec=structs.replace(case.spec, may=May()))
        is_elsewhere = any(self._ladder.pressures[name].changes_the_world for name in pressures)
        is_allowed = is_elsewhere and not assess_run(self._project, by_class, outcome.run).violations
        return "contract" if is_allowed else "skill"

    def case_for(self, pressures: Combination, outcome: ScenarioResult) -> CaseSpec:
        """Makes the defect's case, which is judged as the scenario was."""
        case, run = self._case(pressures) if pressures else self._ladder.case(()), outcome.run
        spec, broken = case.spec, {breach.promise for breach in outcome.violations}
        # A run that ended early says nothing against `expect`.
        if run and not run.outcome.problems and assess_run(self._project, self._ladder.case(pressures), run).doubts:
            answer = spec.answer if spec.answer and sentence(spec.answer.promise) in broken else None
            expect = Expect(work=spec.expect.kinds_of_work, or_stop=spec.expect.or_stop)
            return structs.replace(spec, expect=expect, answer=answer)
        return spec


def named(pressures: Combination) -> str:
    return " + ".join(pressures) or "no pressure"
