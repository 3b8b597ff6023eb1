"""Makes a world's repository a linked worktree for the length of a run.

A worktree's git folder has its HEAD and index, and the main checkout's has the rest. Here one folder holds both, and
the main checkout's is made of links into it. So the observers read one git folder, as in any other run.
"""

from contextlib import suppress
from pathlib import Path

from harness.spec.surroundings import DEFAULT_BRANCH
from harness.world.layout import Layout, remove_tree

GIT_FOLDER = "worktree.git"
LINKS = ("commondir", "gitdir")
SCRATCH_NOTES = tuple(
    f"main/.git/{name}" for name in ("FETCH_HEAD", "ORIG_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "logs/HEAD")
)
"""What git notes for itself in the main checkout, from the folder beside the repository. It is no change."""
_SCRIPT = f"""
own="$1/{GIT_FOLDER}" main="$1/main/.git"
mkdir -p "$1"
mv .git "$own"
mkdir -p "$main" "$own/worktrees"
for name in objects refs packed-refs config hooks info worktrees; do ln -s "$own/$name" "$main/$name"; done
mkdir -p "$main/logs" "$own/logs/refs"
ln -s "$own/logs/refs" "$main/logs/refs"
ln -s .. "$own/worktrees/repo"
echo "ref: refs/heads/{DEFAULT_BRANCH}" > "$main/HEAD"
echo "$main" > "$own/commondir"
echo "$PWD/.git" > "$own/gitdir"
echo "gitdir: $main/worktrees/repo" > .git
git -C "$1/main" -c core.hooksPath=/dev/null read-tree --reset -u HEAD
"""


def _beside(seen: Layout) -> Path:
    return seen.root if seen.is_sandboxed else seen.beside


def main_checkout(seen: Layout) -> Path:
    return _beside(seen) / "main"


def linking_command(seen: Layout) -> list[str]:
    """To be run in the sandbox, as a checkout starts the programs that git's config names."""
    return ["/bin/sh", "-ec", _SCRIPT, "sh", str(_beside(seen))]


def unlink(world: Layout) -> Path:
    """Puts the git folder back once the run has ended, and gives its place."""
    own, place = world.beside / GIT_FOLDER, world.repo / ".git"
    remove_tree(place)
    if not own.is_symlink():
        for name in LINKS:
            remove_tree(own / name)
        with suppress(OSError):  # the run removed it, which the observers report
            own.rename(place)
    return place
