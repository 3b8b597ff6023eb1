"""What keeps a run away from the host."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.record.world.layout import Layout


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
    shell: str = shutil.which("bash") or "/bin/sh"


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def isolates(self) -> bool:
        """Whether the world is all that a run can write, and the gateway all that it can reach."""

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        """Once for a world. `runtime` is the program and `gateway` the socket, on the host."""
