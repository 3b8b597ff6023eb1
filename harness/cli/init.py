"""`harness init`: proposes a first configuration, asks, and writes it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Task, Transcripts, WhichSandbox, listed
from harness.console import show
from harness.onboarding.init import accept_pending, describe_proposal, propose, set_up


@listed(
    Task.START,
    1,
    "harness init  # look at the suggestions first",
    "harness init --scripted --yes  # try it all without a key",
)
def init(
    root: Root = Path(),
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the suggested classes and ignore lines.")] = False,
    scripted: Annotated[bool, typer.Option("--scripted", help="Let scripted snapshots pass.")] = False,
    sandbox: WhichSandbox = "auto",
    install_from: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where pip gets skill-harness in CI. `wheel` packs a copy.")
    ] = None,
    survey: Annotated[bool, typer.Option("--survey", help="Say beside each class what your real runs did.")] = False,
    places: Transcripts = None,
) -> None:
    """Set up a toolkit: classes, exemptions, a baseline and a CI workflow. Free, and overwrites nothing."""
    places = places or ([] if survey else None)
    for line in accept_pending(root, scripted=scripted) if yes else ():
        show(line)
    proposal = propose(root, sandbox=sandbox, source=install_from, transcripts=places)
    can_ask = not yes and proposal.needs_confirming and sys.stdin.isatty()
    for line in describe_proposal(proposal, in_full=can_ask):
        show(line)
    confirmed = yes or (can_ask and typer.confirm("Accept these? Either way, you can edit them afterwards", err=True))
    for line in set_up(proposal, confirmed=confirmed, scripted=scripted):
        show(line)
