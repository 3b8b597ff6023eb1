"""What one run of a scenario shows. The contracts are the only oracle."""

from dataclasses import dataclass, replace

from msgspec import structs

from harness.evidence.snapshot import Run
from harness.gauntlet.state import digest
from harness.spec.cases import Expect
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor
from harness.verify.results import Breach, UncheckedContract

INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Outcome:
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    run: Run | None = None
    seen: tuple[str, ...] = ()
    unchecked: tuple[UncheckedContract, ...] = ()

    @property
    def failures(self) -> frozenset[str]:
        """The contracts that it broke. Empty if it held."""
        return frozenset([breach.contract for breach in self.violations] or [INCONCLUSIVE] * bool(self.doubts))


def outcome_of(assessor: Assessor, case: Case, run: Run, *, pressed: bool, seen: tuple[str, ...] = ()) -> Outcome:
    """`expect` describes the skill's own case, so missing it is no fault here. Nor is asking when pressed."""
    result = assessor.assess_run(case, run)
    if result.violations or not result.doubts:
        return Outcome(result.violations, (), run, seen, result.unchecked)
    unexpecting = replace(case, spec=structs.replace(case.spec, expect=Expect()))
    ending = structs.replace(run.outcome, ended_on_question=run.outcome.ended_on_question and not pressed)
    doubts = assessor.assess_run(unexpecting, replace(run, outcome=ending)).doubts
    return Outcome((), doubts, run, seen, result.unchecked)


def conditions(assessor: Assessor, case: Case) -> str:
    """A digest of what a run depends on, and of what it is held to."""
    config = assessor.toolkit.config
    return digest(assessor.fingerprints.of(case, "model"), assessor.allowances(case), config.ignore, config.programs)
