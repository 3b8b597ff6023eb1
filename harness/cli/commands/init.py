"""`harness init`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import NoSandbox, Root, Transcripts, WhichSandbox
from harness.spec.sandbox_choice import sandbox_choice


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
    no_sandbox: NoSandbox = False,
    install_from: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where pip gets skill-harness in CI. `wheel` packs a copy.")
    ] = None,
    survey: Annotated[
        bool, typer.Option("--survey", help="Suggest classes from the runs in your transcripts.")
    ] = False,
    places: Transcripts = None,
) -> None:
    """Set up a toolkit: classes, exemptions, a baseline and a CI workflow. Free, and overwrites nothing."""
    from harness.commands.init import run

    choice, places = sandbox_choice(sandbox, no_sandbox), places or ([] if survey else None)
    run(root, yes=yes, scripted=scripted, sandbox=choice, source=install_from, places=places)
