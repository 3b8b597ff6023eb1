"""`harness new`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Root
from harness.console.output import show
from harness.console.text import one_line
from harness.errors import HarnessError


class Kind(StrEnum):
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
    kind: Annotated[Kind, typer.Argument(help="What to make.")],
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
    from harness.onboarding import scaffold
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    if (skill and kind not in (Kind.CASE, Kind.AGENT)) or (skill_class and kind != Kind.SKILL):
        raise HarnessError("--skill goes only with `new case` and `new agent`, and --class only with `new skill`.")
    assessor = Assessor(load_toolkit(root))
    match kind:
        case Kind.SKILL:
            said = scaffold.new_skill(assessor, name, skill_class)
        case Kind.AGENT:
            said = scaffold.new_agent(assessor, name, skill)
        case Kind.CASE:
            said = scaffold.new_case(assessor, skill or name, name if skill else "default")
        case Kind.FIXTURE:
            said = scaffold.new_fixture(assessor, name)
    show("\n".join(map(one_line, said)))
