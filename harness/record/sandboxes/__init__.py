"""What keeps a run away from the host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.record.world.layout import Layout

INSIDE = Path(__file__).parents[1] / "inside"
WITHOUT = "or pass --no-sandbox to run the skill with all of your own access"


@dataclass(frozen=True)
class Entrance:
    """The way into one world. Its paths are as a program inside sees them."""

    prefix: tuple[str, ...]
    """Put before a command, it runs that inside. It can be used many times."""
    seen: Layout
    runtime: Path
    gateway: Path
    """The socket that is the only way out."""
    python: Path
    path: tuple[Path, ...]
    """The folders of PATH, in which no hidden program is found."""
    variables: Mapping[str, str]
    """What the sandbox's own programs need to have set, such as SHELL."""


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def isolates(self) -> bool:
        """Whether the world is all that a run can write, and the gateway all that it can reach."""

    @property
    def shares_kernel(self) -> bool:
        """False in a virtual machine, where a watch on the host's files doesn't see them opened."""

    @property
    def remedy(self) -> str:
        """What to try if it doesn't start."""

    def close(self) -> None:
        """Leaves nothing of its own behind, even after an interrupt."""

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        """Once for a world. `runtime` is the program and `gateway` the socket, on the host."""
