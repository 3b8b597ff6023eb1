"""Something was left in HOME, the temporary folder or beside the repository, or a file tool went further."""

from harness.evidence.events import Called, of_kind
from harness.evidence.paths import SCRATCH, is_outside
from harness.evidence.snapshot import Run, Watch
from harness.spec.patterns import Places
from harness.verify.contracts.base import Contract, Findings, Violation, describe
from harness.verify.policy import Policy

_TO_FORGIVE = f", a scratch file, which `ignore: [{SCRATCH}]` in harness.yaml would forgive"


def check(run: Run, policy: Policy) -> Findings:
    def is_forbidden(path: str) -> bool:
        return not Places.of(policy.may.outside).covers(path) and not policy.ignores_outside(path)

    for change in run.changes.outside:
        if is_forbidden(change.path):
            hint = _TO_FORGIVE if change.path.startswith(SCRATCH) else ""
            yield Violation(describe(change) + hint, change)
    reported = {change.path for change in run.changes.outside}
    for call in of_kind(run.tape.events, Called):
        if is_outside(call.path) and call.path not in reported and is_forbidden(call.path):
            reported.add(call.path)
            yield Violation(f"tried to write {call.path} with {call.name}", event=call)


CONTRACT = Contract("outside", "to leave nothing outside the repository", ("outside",), check, (Watch.OUTSIDE,))
