"""A promise of the class, the case file or the case was broken."""

from collections.abc import Iterable

from harness.evidence.snapshot import Run
from harness.verify.contracts.base import Contract, Findings, Unchecked, Violation
from harness.verify.policy import Policy
from harness.verify.promises.holding import PromiseCheck, hold
from harness.verify.promises.words import sentence, stored_sentence


def check(run: Run, policy: Policy) -> Findings:
    return findings(hold(run, policy))


def findings(promises: Iterable[PromiseCheck]) -> Findings:
    for held in promises:
        if held.state == "broken" and held.is_binding:
            message = f"was judged otherwise by a model: {held.detail}" if held.promise.judged else held.detail
            shown, stored = sentence(held.promise), stored_sentence(held.promise)
            yield Violation(message, event=held.event, promise=shown, why=held.promise.why, stored_promise=stored)
        elif held.state == "unchecked":
            yield Unchecked(unsettled(held), sentence(held.promise))


def unsettled(held: PromiseCheck) -> str:
    return f"it promises {sentence(held.promise)}, but {held.detail}"


# Each promise says for itself what had to be watched.
CONTRACT = Contract("promises", "to keep what its class and its case list under `promises`", (), check, needs=())
