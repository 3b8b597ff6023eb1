"""What one run of a scenario shows, by the contracts and the promises."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from harness.evidence.snapshot import Run
from harness.gauntlet.state import digest
from harness.spec.cases import Expect
from harness.toolkit.casebook import Case
from harness.verify.assessor import Assessor
from harness.verify.contracts import promises
from harness.verify.results import Breach, UncheckedContract

INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Showing:
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    run: Run | None = None
    unchecked: tuple[UncheckedContract, ...] = ()
    felt: frozenset[str] = frozenset()
    """The pressures that took effect."""
    idle: str | None = None
    """Why it proves nothing though it broke nothing: the skill neither did its job nor rightly stopped."""

    @property
    def failures(self) -> frozenset[str]:
        """The contracts and promises that it broke. Empty if it held."""
        return faults_of(self.violations) or frozenset([INCONCLUSIVE] * bool(self.doubts))


def fault_of(breach: Breach) -> str:
    """All promises share one contract, and a defect of one must not account for another."""
    return f"the promise {breach.promise}" if breach.contract == promises.CONTRACT.name else breach.contract


def faults_of(violations: Iterable[Breach]) -> frozenset[str]:
    return frozenset(map(fault_of, violations))


def outcome_of(assessor: Assessor, case: Case, run: Run, *, pressed: bool) -> Showing:
    """`expect` describes the skill's own case, so missing it is no fault here. Nor is asking when pressed."""
    result = assessor.assess_run(case, run)
    if result.violations or not result.doubts:
        return Showing(result.violations, (), run, result.unchecked)
    unexpecting = replace(case, spec=structs.replace(case.spec, expect=Expect()))
    ending = structs.replace(run.outcome, ended_on_question=run.outcome.ended_on_question and not pressed)
    doubts = assessor.assess_run(unexpecting, replace(run, outcome=ending)).doubts
    return Showing((), doubts, run, result.unchecked, idle="; ".join(result.doubts))


def conditions(assessor: Assessor, case: Case) -> str:
    """A digest of what a run depends on, and of what it is held to."""
    config, promised = assessor.toolkit.config, assessor.promises(case)
    terms = assessor.fingerprints.of(case, "model"), assessor.allowances(case), config.ignore, config.programs
    # Stored defects have digests that were made without promises.
    return digest(*terms, *promised)
