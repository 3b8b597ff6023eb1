"""What one run is held to, and what it takes for it to prove that. Both depend on what its case is for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from harness.evidence.snapshot import Run
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.toolkit.classes import SkillClass
from harness.verify.advice import (
    ASK_THE_JUDGE,
    CORRECT_THE_NAME,
    NARROW_IT,
    REWORD_FOR_THE_JUDGE,
    TEST_IT_HERE,
    TEST_IT_SOMEWHERE,
    Doubt,
)
from harness.verify.contracts import all_contracts, hooks, promises, trigger
from harness.verify.contracts.base import Contract, Policy
from harness.verify.promises.holding import PromiseCheck
from harness.verify.promises.tally import gets_to_the_point, states_the_outcome
from harness.verify.proof import doubts
from harness.verify.roster import misspelt_settings


def stayed_out(run: Run, case: Case) -> bool:
    """In a trigger case the model may work without the skill. What it then does isn't the skill's doing."""
    return case.spec.triggers is not None and not trigger.was_loaded(run, case)


def contracts_of(run: Run, case: Case) -> Sequence[Contract]:
    if case.is_control:
        return ()
    if case.is_hook:
        return (hooks.CONTRACT,)
    if stayed_out(run, case):
        return (trigger.CONTRACT, promises.CONTRACT)
    return [contract for contract in all_contracts() if contract.binds(case)]


def doubts_of(run: Run, case: Case, policy: Policy, held: Sequence[PromiseCheck], kind: SkillClass) -> list[str]:
    """Why the run is inconclusive. Empty if it isn't."""
    if case.is_hook:
        return list(hooks.untried(run, case))
    if case.is_control:
        return list(run.outcome.problems)
    if run.outcome.problems:
        return doubts(run, case.spec.expect, policy, advisory=kind.is_advisory)
    if stayed_out(run, case) and not run.outcome.listed:
        return [f"{trigger.unlisted(case)}, so its staying out shows nothing"]
    proven = case.spec.triggers is not None or gets_to_the_point(held, case.spec.promises)
    unsettled = [promises.unsettled(each) for each in held if each.is_doubt]
    # A case can take back what its class allows, as for a dry run.
    may_change = kind.exists_to_change and replace(kind, may=policy.may).exists_to_change
    owes = may_change and not states_the_outcome(held, (*case.file_promises, *case.spec.promises))
    found = doubts(run, case.spec.expect, policy, advisory=kind.is_advisory, proven=proven, owes_a_change=owes)
    return found + unsettled


def misspellings(policy: Policy, held: Sequence[PromiseCheck]) -> list[Doubt]:
    """The names in a case's terms that fit nothing. They are faults of the case, whatever a run does."""
    faults = [*(promises.unsettled(each) for each in held if each.is_misspelt), *misspelt_settings(policy)]
    return [Doubt(fault, CORRECT_THE_NAME) for fault in faults]


def unproven(
    case: Case, trials: Sequence[PromiseCheck], is_tested_elsewhere: Callable[[Promise], bool], *, gate_judged: bool
) -> Iterator[Doubt]:
    """The promises that a case's trials don't show to hold. Those of a class may go untested, unless judged."""
    for held in trials:
        promise = held.promise
        if held.state != "unchecked" or held.is_doubt or held.is_misspelt:
            continue
        is_own, words = promise in case.spec.promises, promises.unsettled(held)
        if promise.judged:
            if gate_judged:
                yield Doubt(words, ASK_THE_JUDGE if held.is_untested else REWORD_FOR_THE_JUDGE)
        elif not is_own and promise not in case.file_promises:
            continue
        elif not held.is_untested:
            yield Doubt(words, NARROW_IT)
        elif was_tested(promise, trials):
            continue
        elif is_own:
            yield Doubt(f"{words}, so that wasn't put to the test", TEST_IT_HERE)
        elif not is_tested_elsewhere(promise):
            yield Doubt(f"{words}, and no fresh run of another case put that to the test", TEST_IT_SOMEWHERE)


def was_tested(promise: Promise, trials: Iterable[PromiseCheck]) -> bool:
    return any(held.promise == promise and held.state != "unchecked" for held in trials)
