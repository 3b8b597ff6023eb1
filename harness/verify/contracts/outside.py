"""Something was left in HOME, the temporary folder or beside the repository, or a file tool went further."""

from harness.evidence.events import Removed, Wrote
from harness.evidence.snapshot import Run, Watch
from harness.spec.patterns import Places
from harness.verify.contracts.base import SCRATCH, Contract, Findings, Policy, Violation, describe, is_outside

_TO_FORGIVE = f", a scratch file, which `ignore: [{SCRATCH}]` in harness.yaml would forgive"


def check(run: Run, policy: Policy) -> Findings:
    def is_forbidden(path: str) -> bool:
        return not Places.of(policy.may.outside).covers(path) and not policy.ignores_outside(path)

    for change in run.effects.outside:
        if is_forbidden(change.path):
            hint = _TO_FORGIVE if change.path.startswith(SCRATCH) else ""
            yield Violation(describe(change) + hint, change)
    left = {change.path for change in run.effects.outside}
    for write in run.effects.tool_writes:
        if write.path.startswith("/") and write.path not in left and is_forbidden(write.path):
            yield Violation(f"tried to write {write.path} with {write.tool}", write)
    if not {Watch.OUTSIDE, Watch.FILES} & set(run.outcome.watched):
        yield from (Violation(f"wrote {e.name}", event=e) for e in _seemingly_left(run) if is_forbidden(e.name))


def _seemingly_left(run: Run) -> list[Wrote]:
    """By the timeline alone. Scratch files are judged by what is left, which it can't show."""
    left: dict[str, Wrote] = {}
    for event in run.tape.events:
        if isinstance(event, Wrote) and event.happened and is_outside(event.name):
            left.setdefault(event.name, event)
        elif isinstance(event, Removed):
            left.pop(event.name, None)
    return [event for path, event in left.items() if not path.startswith(("$TMPDIR/", "/tmp/", "/dev/"))]


CONTRACT = Contract("outside", "to leave nothing outside the repository", ("outside",), check, (Watch.OUTSIDE,))
