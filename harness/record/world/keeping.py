"""Keeps the repositories of runs, for `record --keep-world`."""

import shutil
import tempfile
from pathlib import Path

from harness.record.world.layout import Layout


def keep_repository(world: Layout, case_id: str) -> Path:
    """Once the world has been observed, which disarms git's config. Its transcripts go beside it."""
    folder = Path(tempfile.mkdtemp(prefix=f"skill-harness-kept-{case_id.replace('/', '-')[:80]}-"), "repo")
    for kept, place in ((world.repo, folder), (world.config / "projects", folder.with_name("transcripts"))):
        if kept.is_dir() and not kept.is_symlink():
            shutil.move(kept, place)
    return folder
