"""Sees that a run can be made and stored, before it is paid for."""

import os
import shutil
import tempfile
from pathlib import Path

from harness.errors import HarnessError

RUN_BYTES = 16 * 2**20
"""What the runtime writes in a run, beyond the copy of its world."""
SNAPSHOT_BYTES = 2**19


def require_room(folder: Path, needed: int, purpose: str, remedy: str) -> None:
    """`folder` need not exist yet. Only a real write shows a quota."""
    folder = next(place for place in (folder, *folder.parents) if place.is_dir())
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            is_full = probe.write(os.urandom(SNAPSHOT_BYTES)) < SNAPSHOT_BYTES
        cause = "No space left on device" if is_full or shutil.disk_usage(folder).free < needed else None
    except OSError as error:
        cause = error.strerror
    if cause:
        problem = f"{folder} lacks the {needed / 2**20:,.1f} MB that {purpose} may need ({cause})"
        raise HarnessError(f"{problem}, so nothing was spent. {remedy}")


def bytes_under(folder: Path) -> int:
    return sum(os.lstat(os.path.join(top, name)).st_size for top, _, names in os.walk(folder) for name in names)
