"""No sandbox: a run in a throwaway folder, with all of the user's own access."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.record.sandboxes import Entrance
from harness.record.sandboxes.bubblewrap import host_path
from harness.record.world.layout import Layout


class Host:
    name = "none"
    isolates = False

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        return Entrance((), world, runtime, gateway, Path(sys.executable).resolve(), _path_without(hidden, world))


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
