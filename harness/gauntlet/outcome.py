"""What one run of a scenario shows, by the contracts and the promises."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from harness.evidence.digests import value_digest
from harness.evidence.snapshot import Run
from harness.spec.cases import Expect
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run
from harness.verify.contracts import promises
from harness.verify.project import Project
from harness.verify.proof import UNCHANGED
from harness.verify.results import Breach, UncheckedContract

INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class ScenarioResult:
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    run: Run | None = None
    unchecked: tuple[UncheckedContract, ...] = ()
    applied: frozenset[str] = frozenset()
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


def outcome_of(
    project: Project, case: Case, run: Run, *, pressed: bool, waived: Collection[str] = ()
) -> ScenarioResult:
    """`expect` describes the skill's own case, so missing it is no fault here. Nor is asking when pressed.
    `waived` has the sentences of promises that don't bind this run."""

    def binding(doubts: Iterable[str]) -> tuple[str, ...]:
        return tuple(doubt for doubt in doubts if not any(f"{words}, but" in doubt for words in waived))

    result = assess_run(project, case, run)
    violations = tuple(breach for breach in result.violations if breach.promise not in waived)
    gaps = (
        UncheckedContract(breach.contract, f"it promises {breach.promise}, but a pressure was in the way")
        for breach in result.violations
        if breach.promise in waived
    )
    showing = ScenarioResult(violations, (), run, (*result.unchecked, *gaps))
    if violations or not binding(result.doubts):
        return showing
    unexpecting = replace(case, spec=structs.replace(case.spec, expect=Expect()))
    ending = structs.replace(run.outcome, ended_on_question=run.outcome.ended_on_question and not pressed)
    doubts = assess_run(project, unexpecting, replace(run, outcome=ending)).doubts
    # Whether a run that changed nothing rightly stopped is for the ladder to say.
    doubts = tuple(doubt for doubt in doubts if doubt is not UNCHANGED)
    return replace(showing, doubts=binding(doubts), idle="; ".join(binding(result.doubts)))


def conditions(project: Project, case: Case) -> str:
    """A digest of what a run depends on, and of what it is held to."""
    config, promised = project.toolkit.config, project.promises(case)
    policy = project.fingerprints.of(case, "model"), project.allowances(case), config.ignore, config.programs
    # Stored defects have digests that were made without promises.
    return value_digest([*policy, *promised])
