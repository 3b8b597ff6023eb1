"""Something was left in HOME, the temporary folder or beside the repository, or a file tool went further."""

from harness.evidence.snapshot import Run
from harness.verify.contracts.base import Contract, Findings, Terms, Violation, covers_outside, describe


def check(run: Run, terms: Terms) -> Findings:
    def is_forbidden(path: str) -> bool:
        return not covers_outside(terms.may.outside, path) and not terms.ignores_outside(path)

    for change in run.effects.outside:
        if is_forbidden(change.path):
            yield Violation(describe(change), change)
    left = {change.path for change in run.effects.outside}
    for write in run.effects.tool_writes:
        if write.path.startswith("/") and write.path not in left and is_forbidden(write.path):
            yield Violation(f"tried to write {write.path} with {write.tool}", write)


CONTRACT = Contract("outside", "to leave nothing outside the repository", ("outside",), check)
