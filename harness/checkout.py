"""Asks git about the user's own repository. A fixture's git is isolated instead, in harness.world.git."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness.errors import HarnessError


def run_git(folder: Path, *arguments: str, stdin: bytes = b"", into: int = subprocess.PIPE) -> bytes:
    # A hook's GIT_DIR would make the folder the top of the repository. Config stays, for safe.directory.
    env = {key: value for key, value in os.environ.items() if not re.match("GIT_(?!CONFIG|CEILING)", key)}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=env, input=stdin, stdout=into, stderr=subprocess.PIPE
        )
    except FileNotFoundError:
        raise HarnessError("git isn't on PATH, and the base is read from git. Install it.") from None
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip()
        raise HarnessError(f"the toolkit must be in a git repository that holds the base, and git says: {said}")
    return done.stdout


def ask_git(folder: Path, *arguments: str) -> str:
    """Empty if git has no answer."""
    try:
        return os.fsdecode(run_git(folder, *arguments)).strip()
    except HarnessError:
        return ""


def uncommitted(folder: Path, paths: Iterable[str]) -> list[str]:
    """The files among `paths` that HEAD couldn't restore. Outside a repository, that is all of them."""
    held = set(ask_git(folder, "ls-tree", "-rz", "--name-only", "HEAD").split("\0"))
    held -= set(ask_git(folder, "diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD", "--").split("\0"))
    return [path for path in paths if path not in held and os.path.lexists(folder / path)]


def top_of(folder: Path) -> Path | None:
    """The top of the repository that holds it."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
