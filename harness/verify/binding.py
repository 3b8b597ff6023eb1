"""What one run is held to, and what it takes for it to prove that. Both depend on what its case is for."""

from collections.abc import Sequence

from harness.evidence.snapshot import Run
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts, hooks, promises, trigger
from harness.verify.contracts.base import Contract, Terms
from harness.verify.promises.holding import Held
from harness.verify.promises.tally import gets_to_the_point
from harness.verify.proof import doubts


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


def doubts_of(run: Run, case: Case, terms: Terms, held: Sequence[Held], *, advisory: bool) -> list[str]:
    """Why the run is inconclusive. Empty if it isn't."""
    if case.is_hook:
        return list(hooks.untried(run, case))
    if case.is_control:
        return list(run.outcome.problems)
    if run.outcome.problems:
        return doubts(run, case.spec.expect, terms, advisory=advisory)
    if stayed_out(run, case) and not run.outcome.listed:
        return [f"{trigger.unlisted(case)}, so its staying out shows nothing"]
    proven = case.spec.triggers is not None or gets_to_the_point(held, case.spec.promises)
    unsettled = [promises.unsettled(each) for each in held if each.is_doubt]
    return doubts(run, case.spec.expect, terms, advisory=advisory, proven=proven) + unsettled
