"""No sandbox: a run in a throwaway folder, with all of the user's own access."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.record.sandboxes import Entrance
from harness.record.sandboxes.bubblewrap import host_path, host_variables
from harness.record.world.layout import Layout


class Host:
    name = "none"
    isolates = False
    shares_kernel = True
    remedy = "Reinstall claude-agent-sdk, and check that you can write to the temporary folder."

    def close(self) -> None:
        pass

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        python, path = Path(sys.executable).resolve(), _path_without(hidden, world)
        prefix = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(world.repo))
        return Entrance(prefix, world, runtime, gateway, python, path, host_variables())


def _path_without(hidden: Sequence[str], world: Layout) -> tuple[Path, ...]:
    """With no sandbox nothing can be mounted, so folders of links take the place of those on PATH."""
    folders = host_path()
    for number, folder in enumerate(folders):
        if any(os.path.lexists(folder / name) for name in hidden):
            folders[number] = world.harness / f"links-{number}"
            folders[number].mkdir(parents=True)
            for entry in folder.iterdir():
                if entry.name not in hidden:
                    (folders[number] / entry.name).symlink_to(entry)
    return tuple(folders)
