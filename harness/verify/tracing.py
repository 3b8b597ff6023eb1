"""Traces a violation to who did it and in which call, and says what the skill was allowed instead."""

from msgspec.structs import replace

from harness.evidence.snapshot import Run
from harness.spec.allowances import May
from harness.verify.allowed import promise_of
from harness.verify.contracts.base import Contract, Violation
from harness.verify.results import Breach


def traced(contract: Contract, violation: Violation, run: Run, may: May, number: int = 1) -> Breach:
    effect, event, call = violation.effect, violation.event, None
    if call_id := event.call if event else run.tape.causes.get(effect.key) if effect else None:
        call = next((call for call in run.tape.calls if call.id == call_id), None)
    by = (effect.by if effect else None) or (event.by if event else None) or (call.by if call else None)
    message = f"{violation.message} (by {by})" if by and not violation.promise else violation.message
    promise = violation.promise or promise_of(contract, may)
    breach = Breach(contract.name, message, promise, by, number, why=violation.why)
    return replace(breach, call=call.id, tool=call.tool, target=call.target) if call else breach
