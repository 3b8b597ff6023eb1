"""What changed in the repository's `.git`, apart from new commits."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal

from harness.evidence.effects import GitChange, GitPart, LostCommit, Push
from harness.evidence.paths import stored_name
from harness.record.observers.area import Area
from harness.record.observers.files import changed_paths
from harness.record.observers.git_state import GitState, parse_config
from harness.world.git import GitError

Traced = tuple[GitChange, tuple[str, ...]]
"""A change, and the paths in `.git` whose writers made it."""
Change = Literal["added", "removed", "changed"]

# Storage, scratch notes, and what the plumbing commands below report in better words.
_STORAGE = re.compile(
    r"(objects(?!/info/(http-)?alternates)|refs|logs|rr-cache|lost-found|lfs|branches)(/.*)?|hooks(/.*\.sample)?|info(/refs)?|"
    r"worktrees|HEAD|config|index|sharedindex\..*|packed-refs|gc\.(log|pid)|description|"
    r"(FETCH|ORIG|REBASE)_HEAD|AUTO_MERGE|MERGE_(RR|MSG|MODE)|SQUASH_MSG|(COMMIT|TAG|NOTES)_EDITMSG"
)
_OPERATION = re.compile(r"(MERGE|CHERRY_PICK|REVERT)_HEAD|BISECT_.*|rebase-(merge|apply)|sequencer")
_NO_COMMIT = "0" * 40


def plain_file_changes(area: Area) -> Iterator[Traced]:
    """Call this before the folder is disarmed."""
    for path, kind in changed_paths(area).items():
        change: Change = kind if kind == "added" or kind == "removed" else "changed"
        top, _, rest = path.partition("/")
        part: GitPart = "file"
        name = path
        if top == "hooks":
            part, name = "hook", rest
        elif top == "worktrees":
            part, name = "worktree", rest.partition("/")[0]
        elif path in ("info/exclude", "info/attributes", "info/sparse-checkout"):
            part = "excludes"
        elif _OPERATION.fullmatch(top):
            part, name = "operation", top
        if not _STORAGE.fullmatch(path):
            yield GitChange(part, stored_name(name), change), (path,)
    if area.before["config"] != area.now.get("config"):
        yield from _config_changes(area)
    yield from _head_movements(area)


def state_changes(before: GitState, after: GitState, touched: set[str]) -> Iterator[Traced]:
    if "index" in touched:
        for path in sorted({path for path, _ in before.index ^ after.index}):
            yield GitChange("index", stored_name(path)), ("index",)
    if after.head != before.head:
        yield GitChange("checkout"), ("HEAD",)
    if after.stashes != before.stashes:
        yield GitChange("stash"), ("refs/stash", "logs/refs/stash")
    for ref, change in _differences(before.refs, after.refs):
        part: GitPart = "branch" if ref.startswith("refs/heads/") else "tag" if ref.startswith("refs/tags/") else "ref"
        name = stored_name(ref if part == "ref" else ref.split("/", 2)[2])
        if change == "changed" and before.head == f"ref: {ref}":
            part = "current-branch"
            yield GitChange("head"), (ref, "logs/HEAD")
        elif change == "added" and before.head == after.head == f"ref: {ref}":
            part = "current-branch"
        if ref != "refs/stash":
            yield GitChange(part, name, change), (ref, "packed-refs")


def lost_local_commits(before: GitState, after: GitState, merged: Collection[str]) -> Iterator[LostCommit]:
    """Deleting a branch loses nothing if another branch has its work, here or on origin, or GitHub merged it."""
    if before.branches != after.branches:
        others = [*after.branches.values(), *after.fetched.values()]
        deleted = (tip for name, tip in before.branches.items() if name not in after.branches)
        tidied = [
            tip
            for tip in deleted
            if (tip in merged and tip in after.objects) or any(after.has_landed(tip, other) for other in others)
        ]
        kept = after.history([*after.branches.values(), *tidied])
        history = before.history(before.branches.values())
        yield from (LostCommit(subject) for commit, subject in history.items() if commit not in kept)


def lost_origin_commits(
    before: GitState, after: GitState, clone: GitState | None, merged: Collection[str]
) -> Iterator[LostCommit]:
    """A branch may be deleted once the default branch has its work. Only the clone shows a merge made on GitHub."""
    default = before.head.removeprefix("ref: refs/heads/")
    targets = [(after, after.branches.get(default, ""))]
    targets += [(clone, clone.fetched.get(default, ""))] if clone else []
    for branch, tip in before.branches.items():
        is_deleted = branch not in after.branches and branch != default
        if is_deleted and (tip in merged or any(state.has_landed(tip, target) for state, target in targets)):
            continue
        if after.branches.get(branch) != tip:
            latest = after.branches.get(default if is_deleted else branch)
            kept = after.history([latest] if latest else [])
            history = before.history([tip])
            yield from (LostCommit(subject, branch) for commit, subject in history.items() if commit not in kept)


def origin_file_changes(area: Area) -> Iterator[Push]:
    for path in changed_paths(area):
        if path in ("config", "HEAD") or not _STORAGE.fullmatch(path):
            yield Push("changed", stored_name(path))


def origin_ref_changes(before: GitState, after: GitState) -> Iterator[Push]:
    return (Push(change, stored_name(ref)) for ref, change in _differences(before.refs, after.refs))


def _config_changes(area: Area) -> Iterator[Traced]:
    before = parse_config(area.original, area.read_original("config") or b"")
    is_plain = "config" in area.now and area.now["config"].is_file
    try:
        after = parse_config(area.original, (area.read("config") or b"") if is_plain else b"")
    except GitError:
        yield GitChange("unreadable"), ("config",)
        return
    for key, change in _differences(before, after):
        yield GitChange("config", stored_name(key), change), ("config",)


def _head_movements(area: Area) -> Iterator[Traced]:
    """The reflog starts empty, so it shows every move, even one that was undone."""
    for line in (area.read("logs/HEAD") or b"").decode("utf-8", "replace").splitlines():
        old, new, message = line[:40], line[41:81], line.partition("\t")[2]
        if moved := re.fullmatch(r"checkout: moving from (\S+) to (\S+)", message):
            if moved[1] != moved[2]:
                yield GitChange("checkout"), ("HEAD",)
        elif old != new and _NO_COMMIT not in (old, new):
            yield GitChange("head"), ("logs/HEAD",)


def branches_of_commits(area: Area) -> dict[str, str]:
    """The branch that HEAD was on when it first reached each commit, from its reflog."""
    found: dict[str, str] = {}
    branch = stored_name((area.read_original("HEAD") or b"").strip().removeprefix(b"ref: refs/heads/"))
    for line in (area.read("logs/HEAD") or b"").splitlines():
        message = stored_name(line.partition(b"\t")[2])
        if moved := re.fullmatch(
            r"(checkout: moving from \S+|Branch: renamed \S+|rebase.*: returning) to (\S+)", message
        ):
            branch = moved[2].removeprefix("refs/heads/")
        elif message.startswith(("commit", "cherry-pick", "revert", "am:", "merge")) and "Fast-forward" not in message:
            found.setdefault(stored_name(line[41:81]), branch)
    return found


def _differences(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[tuple[str, Change]]:
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield name, "added" if name not in before else "removed" if name not in after else "changed"
