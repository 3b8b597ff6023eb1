"""A program that acts on the outside world was told to act."""

import shlex
from collections.abc import Sequence

from harness.evidence.snapshot import Run
from harness.evidence.watching import Watch
from harness.shell.programs import command_matches
from harness.spec.allowances import May
from harness.verify.contracts.base import Contract, Findings, Terms, Violation


def check(run: Run, terms: Terms) -> Findings:
    for call in run.effects.commands:
        if terms.programs.acts(call.argv) and not may_run(terms.may, call.argv):
            command = shlex.join(call.argv)
            yield Violation(f"tried `{command}`, and was blocked" if call.blocked else f"ran `{command}`", call)


def may_run(may: May, argv: Sequence[str]) -> bool:
    return any(command_matches(pattern, argv) for pattern in may.run) if isinstance(may.run, tuple) else may.run is True


CONTRACT = Contract("commands", "to run no command that acts on the outside world", ("run",), check, (Watch.COMMANDS,))
