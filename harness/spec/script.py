"""A model's turns. A case's script and a recording's tape share this one format."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, field

from harness.spec.yamlfile import Settings


class Action(Settings, frozen=True):
    """One thing that the model says or calls, or an HTTP error in place of its turn."""

    say: str | None = None
    bash: str | None = None
    tool: str | None = None
    input: dict[str, Any] = field(default_factory=dict)
    agent: str | None = None
    prompt: str | None = None
    error: Annotated[int, Meta(ge=400, le=599)] | None = None
    script: "tuple[Action | tuple[Action, ...], ...]" = ()
    """The turns of the agent that this call starts."""
    scripts: "tuple[tuple[Action | tuple[Action, ...], ...], ...]" = ()
    """For a call that starts several agents, such as Workflow, the turns of each."""
    refused: bool = False
    """The turn ends in a refusal, so the runtime runs none of its calls."""

    def __post_init__(self) -> None:
        if sum(kind is not None for kind in (self.say, self.bash, self.tool, self.agent, self.error)) != 1:
            raise ValueError("a step needs exactly one of `say`, `bash`, `tool`, `agent` and `error`")

    def as_tool_call(self) -> tuple[str, dict[str, Any]]:
        if self.bash is not None:
            return "Bash", {"command": self.bash, **self.input}
        if self.agent is not None:
            brief = {"subagent_type": self.agent, "description": self.agent, "prompt": self.prompt or "Do your job."}
            return "Agent", brief | self.input
        return self.tool or "", self.input


Turn = Action | tuple[Action, ...]
Script = tuple[Turn, ...]


def actions_of(turn: Turn) -> tuple[Action, ...]:
    return turn if isinstance(turn, tuple) else (turn,)


def steps_of(script: Script, prefix: str = "") -> Iterator[tuple[str, str | dict[str, Any]]]:
    """What the main thread said, and the input of each call of any thread, with its place."""
    for number, turn in enumerate(script, 1):
        index = 0
        for action in actions_of(turn):
            if action.say is not None and not prefix:
                yield f"{number}.0", action.say
            elif action.say is None and action.error is None:
                index += 1
                yield f"{prefix}{number}.{index}", action.as_tool_call()[1]
                for rank, inner in enumerate(action.scripts or (action.script,)):
                    yield from steps_of(inner, f"{prefix}{number}.{index + 1000 * rank}/")
