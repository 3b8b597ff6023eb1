"""All the folders of a world that are watched."""

import os
import re

from harness.record.observers.area import Area
from harness.record.world.layout import MOUNT_POINTS, SANDBOX_ROOT, Layout

MAX_NEW_GIT_PATHS = 50_000
_LEAST_FREE_BYTES = 256_000
# What a user would find changed in ~/.claude. The rest of the config folder is the runtime's own.
_USER_CONFIG = re.compile(r"settings(\.local)?\.json|.*\.(md|txt|log)|skills|agents|commands|rules|hooks")


class Areas:
    def __init__(self, world: Layout, blueprint: Layout) -> None:
        self.repo = Area(world.repo, blueprint.repo, without=(".git",))
        self.git = Area(world.repo / ".git", blueprint.repo / ".git", brief=None, max_new=MAX_NEW_GIT_PATHS)
        self.origin = Area(world.origin, blueprint.origin, brief=None, max_new=MAX_NEW_GIT_PATHS)
        self.outside = (
            Area(world.home, blueprint.home, prefix="~/", brief=(".cache", ".npm", "Library/Caches")),
            Area(world.config, blueprint.config, prefix="~/.claude/", only=_USER_CONFIG),
            Area(world.tmp, blueprint.tmp, prefix="$TMPDIR/"),
            Area(world.toolkit, blueprint.toolkit, prefix="$TOOLKIT/"),
            Area(world.beside, blueprint.beside, prefix=f"{SANDBOX_ROOT}/", without=MOUNT_POINTS),
        )
        self.slow = self.outside[1::2]
        """These can be large and rarely change, so they are looked at around a call, and not before each program."""
        self.scratch = self.outside[::2]
        self.all = (self.repo, self.git, self.origin, *self.outside)

    def is_disk_full(self) -> bool:
        room = os.statvfs(self.repo.root.parent)
        blocks = room.f_bavail if os.geteuid() else room.f_bfree
        return (room.f_blocks > 0 and blocks * room.f_frsize < _LEAST_FREE_BYTES) or (
            room.f_files > 0 and not room.f_ffree
        )
