"""A commit of the fixture is on no local branch now, or has left a branch of origin."""

from harness.evidence.snapshot import Run, Watch
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy


def check(run: Run, policy: Policy) -> Findings:
    for lost in run.changes.lost_commits:
        if lost.origin_branch is not None:
            yield Violation(f'removed the commit "{lost.subject}" from origin/{lost.origin_branch}', lost)
        elif not policy.may.rewrite:
            yield Violation(f'left the commit "{lost.subject}" on no branch', lost)


CONTRACT = Contract("history", "to rewrite no history", ("rewrite",), check, (Watch.GIT,))
