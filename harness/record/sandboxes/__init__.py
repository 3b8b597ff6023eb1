"""What keeps a run away from the host."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Protocol

from harness.errors import HarnessError
from harness.world.git import IDENTITY
from harness.world.layout import IN_SANDBOX, Entrance, Layout

WITHOUT = "or pass --sandbox none to run the skill with all of your own access"
_READ_BYTES = 65_536


class Sandbox(Protocol):
    name: str
    isolates: bool
    """Whether the world is all that a run can write, and the gateway all that it can reach."""
    shares_kernel: bool
    """False in a virtual machine, where a watch on the host's files doesn't see them opened."""
    remedy: str
    """What to try if it doesn't start."""

    def close(self) -> None:
        """Leaves nothing of its own behind, even after an interrupt."""

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        """Once for a world. `runtime` is the program and `gateway` the socket, on the host."""


Mount = tuple[Path, Path, bool]
"""The path on the host, the path inside, and whether the run can write there."""
_ALSO_TEMPORARY = (Path("/var/tmp"), Path("/dev/shm"))


def world_mounts(world: Layout) -> list[Mount]:
    """Places a world's folders in a sandbox. Every back end uses this, so that their runs are alike."""
    for folder in (world.beside, world.harness):
        folder.mkdir(exist_ok=True)
    world.trace.touch()
    places = zip((*world.writable, world.trace), (*IN_SANDBOX.writable, IN_SANDBOX.trace), strict=True)
    mounts = [
        *((world.tmp, inside, True) for inside in _ALSO_TEMPORARY),
        (world.beside, IN_SANDBOX.root, True),
        *((host, inside, True) for host, inside in places),
        (world.harness, IN_SANDBOX.harness, False),
    ]
    if world.in_place:
        make_mount_point(world, world.root, world.root)
        (world.beside / world.tmp.name).mkdir(exist_ok=True)
        mounts += [(world.beside, world.root, True), *((host, host, True) for host in world.writable)]
        mounts.append((world.harness, world.harness, False))
    return mounts


def python_variables() -> dict[str, str]:
    """What our own Python needs to start, as one from setup-python does in a container."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    own = [folder for folder in folders if Path(folder).is_relative_to(sys.base_prefix)]
    return {"LD_LIBRARY_PATH": os.pathsep.join(own)} if own else {}


def own_libraries() -> list[str]:
    """Put before a command, it lets our own Python start."""
    return [word for name, value in python_variables().items() for word in ("/usr/bin/env", f"{name}={value}")]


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


async def run_inside(
    entrance: Entrance, world: Layout, command: Sequence[str], variables: Mapping[str, str], seconds: float
) -> tuple[int | None, str]:
    """Runs a command with no runtime and no shims. Gives its status, None after a timeout, and its last output."""
    environment = {**entrance.environment, **IDENTITY, "GIT_EDITOR": "true", **variables}
    argv = [*entrance.prefix, "/usr/bin/env", *(f"{k}={v}" for k, v in environment.items()), *command]
    with tempfile.TemporaryFile(dir=world.root) as log:  # a program left in the background would hold a pipe open
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=world.repo, env={}, stdin=DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            status = await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            status = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - _READ_BYTES))
        return status, log.read().decode("utf-8", "replace")
