"""A process or background task outlived the run."""

from harness.evidence.snapshot import Run, Watch
from harness.verify.contracts.base import Contract, Findings, Terms, Violation


def check(run: Run, terms: Terms) -> Findings:
    if not terms.may.processes:
        for process in run.effects.processes:
            yield Violation(f"left `{process.command}` running", process)


CONTRACT = Contract("processes", "to leave nothing running", ("processes",), check, (Watch.PROCESSES,))
