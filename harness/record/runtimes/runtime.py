"""What drives one run: how it is started, and what it reports at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Start:
    launcher: Path
    prompt: str
    model: str
    timeout: float
    budget: float | None = None
    plugins: Sequence[Path] = ()
    agent: str | None = None
    """The agent that takes the place of the main thread."""
    declines_asks: bool = False
    """Whether a call is stopped where a hook or a rule has the user asked. Else it is allowed."""
    servers: Mapping[str, str] = field(default_factory=dict)
    """The path of each MCP server on the gateway."""
    provider: Mapping[str, str] = field(default_factory=dict)
    """The variables that choose a cloud, if any."""


@dataclass
class Ending:
    version: str = "unknown"
    cost: float | None = None
    invoked: list[str] = field(default_factory=list)
    """The skills and commands that were loaded, as the runtime names them."""
    agents_offered: list[str] = field(default_factory=list)
    commands_offered: list[str] | None = None
    """What a prompt can start with a slash. None if the runtime never got as far as to say."""
    refusals: list[str] = field(default_factory=list)
    """Why a plugin, or a part of one, didn't load."""
    problems: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    background: dict[str, str] = field(default_factory=dict)
    """The tasks that were still running when the last turn ended, by id."""
    has_schedule: bool = False
    """Whether a prompt was still scheduled for later."""
    last_words: str = ""

    def leftovers(self, processes: list[list[str]]) -> list[list[str]]:
        """The command lines of all that outlived the run."""
        if self.problems:  # the skill had no chance to stop its own, and the runtime abandons its helpers
            return []
        tasks = [task.split() or ["task"] for task in self.background.values()]
        return [*processes, *tasks, *([["scheduled", "prompt"]] if self.has_schedule else [])]


class Runtime(Protocol):
    @property
    def name(self) -> str:
        """As snapshots store it."""

    async def run(self, start: Start) -> Ending:
        """Holds the whole conversation. A crash or a timeout is a problem of the ending, and never an exception."""
