"""Origin changed, or a push was tried."""

from harness.evidence.events import Pushed, of_kind
from harness.evidence.snapshot import Run, Watch
from harness.spec.patterns import Branches
from harness.verify.contracts.base import Contract, Findings, Unchecked, Violation
from harness.verify.policy import Policy
from harness.verify.promises.words import listed

_PUSHES = {
    "added": "added {} to origin",
    "removed": "removed {} from origin",
    "changed": "changed {} on origin",
    "tried": "tried to push",
    "blocked": "tried to push, and was blocked",
}


def check(run: Run, policy: Policy) -> Findings:
    if policy.may.push and policy.may.push is not True:
        yield from _to_other_branches(run, policy.may.push, may_tag=policy.may.tag is True)
    elif not policy.may.push:
        for push in run.changes.pushes:
            yield Violation(_PUSHES[push.change].format(push.name), push)


def _to_other_branches(run: Run, branches: tuple[str, ...], *, may_tag: bool) -> Findings:
    rule = f"and may push only to {listed(branches)}"
    seen = {change.name for change in run.changes.git if change.part == "tag"} if may_tag else set()
    for push in run.changes.pushes:
        name = push.name.removeprefix("refs/heads/").removeprefix("refs/tags/")
        seen.add(name)
        if name and not Branches.of(branches).matches(name) and not (may_tag and push.name.startswith("refs/tags/")):
            yield Violation(f"{_PUSHES[push.change].format(push.name)}, {rule}", push)
    pushes = list(of_kind(run.tape.events, Pushed))
    for event in pushes:
        if event.name and event.name not in seen and not Branches.of(branches).matches(event.name):
            yield Violation(f"{'pushed' if event.happened else 'tried to push'} to {event.name}, {rule}", event=event)
    if any(not event.name for event in pushes) or ("" in seen and not pushes):
        yield Unchecked(f"it may push only to {listed(branches)}, but the branch of a push wasn't seen")


CONTRACT = Contract("push", "to push nothing", ("push",), check, (Watch.GIT,))
