"""What keeps a run away from the host."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from harness.errors import HarnessError
from harness.world.layout import IN_SANDBOX, Entrance, Layout

WITHOUT = "or pass --sandbox none to run the skill with all of your own access"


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


Mount = tuple[Path, Path, bool]
"""The path on the host, the path inside, and whether the run can write there."""
_ALSO_TEMPORARY = (Path("/var/tmp"), Path("/dev/shm"))


def world_mounts(world: Layout) -> list[Mount]:
    for folder in (world.beside, world.harness):
        folder.mkdir(exist_ok=True)
    world.trace.touch()
    places = zip((*world.writable, world.trace), (*IN_SANDBOX.writable, IN_SANDBOX.trace), strict=True)
    return [
        *((world.tmp, inside, True) for inside in _ALSO_TEMPORARY),
        (world.beside, IN_SANDBOX.root, True),
        *((host, inside, True) for host, inside in places),
        (world.harness, IN_SANDBOX.harness, False),
    ]


def bound_paths(checkout: Path, binds: Sequence[str]) -> list[Path]:
    bound = [Path(os.path.normpath(checkout / os.path.expanduser(path))) for path in binds]
    if missing := [path for path in bound if not path.exists()]:
        raise HarnessError(f"harness.yaml binds {missing[0]}, which doesn't exist")
    return bound


def make_mount_point(world: Layout, host: Path, inside: Path) -> None:
    """Made now, or the run would be blamed for what the sandbox adds to a folder that is watched."""
    watched = {IN_SANDBOX.root: world.beside, **dict.fromkeys((IN_SANDBOX.tmp, *_ALSO_TEMPORARY), world.tmp)}
    for top, folder in watched.items():
        if inside.is_relative_to(top):
            point = folder / inside.relative_to(top)
            point.parent.mkdir(parents=True, exist_ok=True)
            point.mkdir(exist_ok=True) if host.is_dir() else point.touch()
