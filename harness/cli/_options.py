"""What a command is declared with: the options that commands share, and its place in `--help`."""

import math
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from harness.errors import ExitCode
from harness.spec.config import Preset, Profile, SandboxName


def _finite(amount: float | None) -> float | None:
    """`nan` passes every comparison with a limit, so it would be no budget at all."""
    if amount is not None and not math.isfinite(amount):
        raise typer.BadParameter("give an amount in dollars, such as 5.")
    return amount


Root = Annotated[Path, typer.Argument(help="The toolkit's root.", exists=True, file_okay=False)]
Skills = Annotated[
    list[str] | None,
    typer.Option("--skill", metavar="NAME", help="Only this skill (or agent.NAME, or command.NAME). Repeatable."),
]
CheckProfile = Annotated[
    Profile | None, typer.Option("--profile", help="`portable` also holds skills to the open Agent Skills spec.")
]
CheckPreset = Annotated[
    Preset | None, typer.Option("--preset", help="Add a set of rules, and its verdict on each skill.")
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, metavar="N", help="How many runs at a time.")]
Model = Annotated[str | None, typer.Option(metavar="M", help="Use this model, whatever the skill or case names.")]
BudgetUsd = Annotated[
    float | None,
    typer.Option(
        "--budget", min=0.0001, callback=_finite, metavar="USD", help="The most that the whole command may spend."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]
WhichSandbox = Annotated[
    SandboxName,
    typer.Option(
        "--sandbox",
        help="What confines a run. `auto` is bubblewrap, or else a container. `none` gives it your own access.",
    ),
]
TextOrJson = Annotated[Literal["text", "json"], typer.Option("--format", help="The form of the report.")]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many entries each ranked list shows.")]
Transcripts = Annotated[
    list[Path] | None,
    typer.Option("--from", exists=True, metavar="PATH", help="Transcripts to read, in place of your own. Repeatable."),
]
Command = Callable[..., ExitCode | None]


class Task(StrEnum):
    VERIFY = "Every day"
    START = "Set up"
    REVIEW = "Look closer"
    STRESS = "Test harder"
    GRADE = "Grade a toolkit"


class CommandListing(NamedTuple):
    task: Task
    rank: int
    examples: tuple[str, ...]
    command: Command


def listed(task: Task, rank: int, *examples: str) -> Callable[[Command], CommandListing]:
    """An example is a command line, which can end in two spaces and a `# comment`."""
    return lambda command: CommandListing(task, rank, examples, command)
