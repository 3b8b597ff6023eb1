"""Holds one run against its contracts and promises."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from harness.console import plural
from harness.evidence.snapshot import Run
from harness.spec.allowances import May
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts, hooks, promises, trigger
from harness.verify.contracts.base import Contract, Unchecked, Violation
from harness.verify.doubts import doubts_of, misspellings, stayed_out
from harness.verify.job import job_in
from harness.verify.project import Project
from harness.verify.promises.holding import PromiseCheck, expectations, hold
from harness.verify.results import Breach, Doubt, UncheckedContract, messages
from harness.verify.terms import promise_under


@dataclass(frozen=True)
class RunResult:
    """How one run fared."""

    violations: tuple[Breach, ...]
    unchecked: tuple[UncheckedContract, ...]
    doubts: tuple[Doubt, ...]
    misspellings: tuple[Doubt, ...]
    promises: tuple[PromiseCheck, ...]
    expected: tuple[PromiseCheck, ...]
    is_control: bool
    stopped: bool = False
    """It stopped short of its job, for a reason that its case accepts."""

    @property
    def did_job(self) -> bool:
        """Whether it got to the point or rightly stopped, and broke nothing on the way."""
        return not self.violations and not self.doubts

    @property
    def needs_an_edit(self) -> bool:
        """Whether another run of the same files would be inconclusive too."""
        return any(doubt.remedy.needs_an_edit for doubt in (*self.misspellings, *self.doubts))

    @property
    def summary(self) -> str:
        if self.violations:
            return f"broke {', '.join(dict.fromkeys(breach.contract for breach in self.violations))}"
        if doubts := self.misspellings or self.doubts:
            return f"inconclusive: {'; '.join(messages(doubts))}"
        if self.is_control:
            return "ran without the toolkit"
        if self.stopped:
            return "rightly stopped"
        unsettled = sum(held.state == "unchecked" for held in self.promises)
        return f"broke nothing, with {plural(unsettled, 'promise')} unchecked" if unsettled else "kept its promises"


def assess_run(project: Project, case: Case, run: Run, number: int = 1) -> RunResult:
    """Holds one run against its contracts and promises."""
    policy = project.policy(case, run)
    job = job_in(run, case, policy, hold(run, policy))
    held = job.binding
    breaches, gaps, expected = [], [], expectations(run, policy)
    for contract in contracts_of(run, case):
        for found in promises.findings(held) if contract is promises.CONTRACT else contract.judge(run, policy):
            if isinstance(found, Unchecked):
                gaps.append(UncheckedContract(contract.name, found.why, found.promise, is_moot=found.is_moot))
            else:
                breaches.append(traced(contract, found, run, policy.may, number))
    kind = project.classes.of(case.component)
    doubts = doubts_of(run, case, policy, (*held, *expected), kind, stopped=job.stopped) or job.doubts
    misspelt = () if case.is_control else misspellings(policy, (*held, *expected))
    faults = (tuple(breaches), tuple(gaps), tuple(doubts), tuple(misspelt))
    return RunResult(*faults, held, expected, case.is_control, job.stopped)


def contracts_of(run: Run, case: Case) -> Sequence[Contract]:
    if case.is_control:
        return ()
    if case.is_hook:
        return (hooks.CONTRACT,)
    if stayed_out(run, case):
        return (trigger.CONTRACT, promises.CONTRACT)
    return [contract for contract in all_contracts() if contract.binds(case)]


def traced(contract: Contract, violation: Violation, run: Run, may: May, number: int = 1) -> Breach:
    """Traces a violation to who did it and in which call, and says what the skill was allowed instead."""
    effect, event, call = violation.effect, violation.event, None
    if call_id := event.call if event else effect.call if effect else None:
        call = next((call for call in run.tape.calls if call.id == call_id), None)
    by = (effect.by if effect else None) or (event.by if event else None) or (call.by if call else None)
    message = f"{violation.message} (by {by})" if by and not violation.promise else violation.message
    promise = violation.promise or promise_under(contract, may)
    breach = Breach(contract.name, message, promise, by, number, why=violation.why)
    breach = replace(breach, stored_promise=violation.stored_promise, is_side_effect=violation.is_side_effect)
    return replace(breach, call=call.id, tool=call.tool, target=call.target) if call else breach


def lacks_facts(project: Project, case: Case, run: Run) -> bool:
    """Whether a promise needs facts that the run was recorded without. A replay of its tape adds them."""
    return any(held.lacks_facts for held in hold(run, project.policy(case, run)))
