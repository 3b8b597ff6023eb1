"""Keeps the repositories of runs, for `record --keep-world`."""

import shutil
import tempfile
from pathlib import Path

from harness.record.world.layout import Layout


def keep_repository(world: Layout, case_id: str) -> Path:
    """Once the world has been observed, which disarms git's config. The rest of it is the runtime's, or ours."""
    folder = Path(tempfile.mkdtemp(prefix=f"skill-harness-kept-{case_id.replace('/', '-')[:80]}-"), "repo")
    if world.repo.is_dir() and not world.repo.is_symlink():
        shutil.move(world.repo, folder)
    return folder
