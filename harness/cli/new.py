"""`harness new`: a skill, an agent, a case or a fixture to start from."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli._options import Root, Task, listed
from harness.console import one_line, show
from harness.errors import HarnessError
from harness.onboarding import scaffold
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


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
    kind: Annotated[Literal["skill", "agent", "case", "fixture"], typer.Argument(help="What to make.")],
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
    if (skill and kind not in ("case", "agent")) or (skill_class and kind != "skill"):
        raise HarnessError("--skill goes only with `new case` and `new agent`, and --class only with `new skill`.")
    project = Project(load_toolkit(root))
    match kind:
        case "skill":
            said = scaffold.new_skill(project, name, skill_class)
        case "agent":
            said = scaffold.new_agent(project, name, skill)
        case "case":
            said = scaffold.new_case(project, skill or name, name if skill else "default")
        case _:
            said = scaffold.new_fixture(project, name)
    show("\n".join(map(one_line, said)))
