"""`harness try`: records a skill in the maintainer's own Claude Code, while they watch."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Root, Task, listed
from harness.errors import ExitCode, HarnessError
from harness.record import require_recording
from harness.spec.config import SandboxName


@listed(
    Task.VERIFY,
    2,
    "harness try review  # watch one run, and get its verdict",
    "harness try review --case no-tests",
    "harness try  # each case that is missing or stale, in turn",
)
def try_(
    skill: Annotated[str | None, typer.Argument(help="The skill (or agent.NAME, or command.NAME).")] = None,
    root: Root = Path(),
    named: Annotated[str | None, typer.Option("--skill", metavar="NAME", hidden=True)] = None,
    case: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which case. By default, the first that is due.")
    ] = None,
    claude: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your Claude Code. By default, the one on PATH.")
    ] = None,
    sandbox: Annotated[
        SandboxName,
        typer.Option(help="What confines its shells. `auto` is bubblewrap, a container, or else Claude Code's own."),
    ] = "auto",
) -> ExitCode:
    """Record a skill in your own Claude Code. Needs no key.

    You watch and answer, as you always do.
    """
    if named:  # as other commands take it
        skill, root = named, Path(skill) if skill else root
    elif skill and root == Path() and (skill == "." or "/" in skill) and Path(skill).is_dir():
        skill, root = (None, Path(skill)) if not Path(skill, "SKILL.md").exists() else (Path(skill).name, root)
    if case and not skill:
        raise HarnessError("--case needs a skill, as in `harness try SKILL --case NAME`.")
    require_recording()
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HarnessError("this needs you at a terminal, to watch and answer. Without one, use `harness record`.")
    from harness.onboarding.trying import try_cases
    from harness.record.attending import find_claude

    return try_cases(root, skill, case, find_claude(claude), sandbox)
