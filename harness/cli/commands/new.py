"""`harness new`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root


class Starter(StrEnum):
    SKILL = "skill"
    AGENT = "agent"
    CASE = "case"
    FIXTURE = "fixture"


@listed(
    Task.START,
    2,
    "harness new skill write-docs --class authoring",
    "harness new agent checker --skill review  # which spawns it",
    "harness new case review  # the first case of `review`",
    "harness new case no-tests --skill review  # a further one",
    "harness new fixture monorepo",
)
def new(
    kind: Annotated[Starter, typer.Argument(help="What to make.")],
    name: Annotated[str, typer.Argument(help="Its name. For a case without --skill, the skill's name.")],
    root: Root = Path(),
    skill: Annotated[
        str | None, typer.Option(metavar="NAME", help="The skill that has the case, or spawns the agent.")
    ] = None,
    skill_class: Annotated[
        str | None, typer.Option("--class", metavar="CLASS", help="A new skill's class. By default, review.")
    ] = None,
) -> None:
    """Start a skill, an agent, a case or a fixture."""
    from harness.commands.new import run

    run(root, kind, name, skill, skill_class)
