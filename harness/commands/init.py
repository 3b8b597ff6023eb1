"""`harness init`: proposes a first configuration, asks, and writes it."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from harness.console import show
from harness.onboarding.init import accept_pending, describe_proposal, propose, set_up
from harness.spec.sandbox_choice import SandboxChoice


def run(
    root: Path, *, yes: bool, scripted: bool, sandbox: SandboxChoice, source: str | None, places: Sequence[Path] | None
) -> None:
    """With `places`, even none, the real runs in transcripts are surveyed first."""
    for line in accept_pending(root, scripted=scripted) if yes else ():
        show(line)
    proposal = propose(root, sandbox=sandbox, source=source, transcripts=places)
    can_ask = not yes and proposal.needs_confirming and sys.stdin.isatty()
    for line in describe_proposal(proposal, in_full=can_ask):
        show(line)
    confirmed = yes or (can_ask and typer.confirm("Accept these? Either way, you can edit them afterwards", err=True))
    for line in set_up(proposal, confirmed=confirmed, scripted=scripted):
        show(line)
