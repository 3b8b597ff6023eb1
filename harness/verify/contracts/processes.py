"""A process or background task outlived the run."""

from harness.evidence.snapshot import Run, Watch
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy


def check(run: Run, policy: Policy) -> Findings:
    if not policy.may.processes:
        for process in run.changes.processes:
            yield Violation(f"left `{process.command}` running", process)


CONTRACT = Contract("processes", "to leave nothing running", ("processes",), check, (Watch.PROCESSES,))
