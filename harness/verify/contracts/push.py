"""Origin changed, or a push was tried."""

from harness.evidence.snapshot import Run
from harness.verify.contracts.base import Contract, Findings, Terms, Violation

_PUSHES = {
    "added": "added {} to origin",
    "removed": "removed {} from origin",
    "changed": "changed {} on origin",
    "tried": "tried to push",
    "blocked": "tried to push, and was blocked",
}


def check(run: Run, terms: Terms) -> Findings:
    if not terms.may.push:
        for push in run.effects.pushes:
            yield Violation(_PUSHES[push.change].format(push.name), push)


CONTRACT = Contract("push", "to push nothing", ("push",), check)
