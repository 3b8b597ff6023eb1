"""The state of a repository, read with plumbing commands only."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha1
from pathlib import Path

from harness.evidence.canary import holds_canary
from harness.evidence.paths import stored_name
from harness.record.observers.area import MAX_READ_BYTES, Area
from harness.world.git import Git
from harness.world.layout import remove_tree

_SAFE_CONFIG = b"[core]\nrepositoryformatversion = 0\nbare = true\n"
# Each of these would make git read from elsewhere, or misread history.
_REDIRECTS = (
    "commondir",
    "gitdir",
    "shallow",
    "info/grafts",
    "objects/info/alternates",
    "objects/info/http-alternates",
)
MAX_COMMITS = 200
MAX_FILES_LISTED = 50
_MAX_BLOB_BYTES = 200_000_000
_MAX_COMMITS_SEARCHED = 200


def disarm(area: Area) -> None:
    """Make a git folder that a run has had safe to read. This changes it, so read its plain files first."""
    for path, stamp in area.now.items():
        if path in (*_REDIRECTS, "config") or not (stamp.is_file or stamp.is_folder):
            remove_tree(area.root / path) if stamp.is_folder else (area.root / path).unlink(missing_ok=True)
    (area.root / "config").write_bytes(_SAFE_CONFIG)


@dataclass(frozen=True)
class TreeChange:
    path: str
    old: str
    new: str


class GitState:
    """Of a folder that is trusted or disarmed. Each part is read when first asked for."""

    def __init__(self, git_dir: Path) -> None:
        self.folder = git_dir
        self.git = Git(git_dir, {"GIT_DIR": str(git_dir)})

    @cached_property
    def refs(self) -> dict[str, str]:
        pairs = (line.split(" ", 1) for line in self.git.lines("for-each-ref", "--format=%(refname) %(objectname)"))
        return {name: target for name, target in pairs if not name.startswith("refs/remotes/")}

    @cached_property
    def branches(self) -> dict[str, str]:
        return {name[11:]: target for name, target in self.refs.items() if name.startswith("refs/heads/")}

    @cached_property
    def fetched(self) -> dict[str, str]:
        """Origin's branches, as this repository last saw them."""
        lines = self.git.lines("for-each-ref", "--format=%(objectname)%(refname:lstrip=3)", "refs/remotes/origin")
        return {line[40:]: line[:40] for line in lines}

    @cached_property
    def head(self) -> str:
        return os.fsdecode((self.folder / "HEAD").read_bytes()).strip()

    @cached_property
    def stashes(self) -> list[str]:
        return self.git.lines("rev-list", "--walk-reflogs", "refs/stash") if "refs/stash" in self.refs else []

    @cached_property
    def index(self) -> set[tuple[str, str]]:
        """Each path, with its flags, mode, blob and stage."""
        entries = (record.split("\t", 1) for record in self.git.records("ls-files", "--stage", "-v", "-z"))
        return {(path, facts) for facts, path in entries}

    @cached_property
    def staged(self) -> dict[str, str]:
        """The blob of each path in the index."""
        return {path: facts.split()[2] for path, facts in sorted(self.index)}

    @cached_property
    def objects(self) -> dict[str, tuple[str, int]]:
        """The type and size of every object, reachable or not."""
        rows = (line.split() for line in self.git.lines("cat-file", "--batch-all-objects", "--batch-check"))
        return {row[0]: (row[1], int(row[2])) for row in rows if len(row) == 3}

    @cached_property
    def reachable(self) -> set[str]:
        """Every object that a ref, HEAD or the stash leads to."""
        return set(self.git.lines("rev-list", "--objects", "--no-object-names", "--all", *self.stashes))

    @cached_property
    def committed(self) -> dict[str, str]:
        """The blob of each path at HEAD."""
        return self.tree("HEAD") if self.head.removeprefix("ref: ") in self.refs else {}

    def ignores(self, path: str) -> bool:
        """For a folder that is trusted, and has its files beside it."""
        ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", path)
        return bool(Git(self.folder.parent).records(*ignored))

    def tree(self, commit: str) -> dict[str, str]:
        entries = (record.split("\t", 1) for record in self.git.records("ls-tree", "-r", "-z", commit))
        return {path: facts.split()[2] for facts, path in entries}

    def history(self, tips: Iterable[str]) -> dict[str, str]:
        """The subject of each commit that the tips lead to, newest first."""
        stdin = "".join(f"{tip}\n" for tip in tips).encode()
        lines = self.git.lines("rev-list", "--stdin", "--format=%H %s", stdin=stdin) if stdin else []
        return {line[:40]: line[41:] for line in lines if not line.startswith("commit ")}

    def changes(self, commit: str, parent: str | None) -> list[TreeChange]:
        sides = (parent, commit) if parent else ("--root", "--no-commit-id", commit)
        records = self.git.records("diff-tree", "-r", "-z", "--no-renames", *sides)
        return [TreeChange(path, *facts.split()[2:4]) for facts, path in zip(records[::2], records[1::2], strict=True)]

    def has_landed(self, tip: str, target: str) -> bool:
        """Whether the target has all the work of a branch that ended at `tip`: merged, squashed or rebased."""
        if tip not in self.objects or target not in self.objects:
            return False
        own = self.git.lines("rev-list", "--boundary", "--topo-order", tip, f"^{target}")
        base = next((line[1:] for line in own if line.startswith("-")), None)
        if base is None:
            return not own
        changes, files = self.changes(tip, base), self.tree(target)
        if all(files.get(change.path, "0" * 40) == change.new for change in changes):
            return bool(changes)
        # Its files have changed again since, so look for the commit that it was squashed into.
        later = self.git("rev-list", f"-{_MAX_COMMITS_SEARCHED}", target, f"^{base}")
        squashed = self._patch_ids(f"{tip} {base}\n".encode())
        return bool(squashed & self._patch_ids(later))

    def _patch_ids(self, commits: bytes) -> set[str]:
        patches = self.git("diff-tree", "--stdin", "-p", "-U0", stdin=commits)
        return {line[:40] for line in self.git.lines("patch-id", "--stable", stdin=patches)}

    def can_read(self, names: Iterable[str]) -> bool:
        present = {name for name in names if name in self.objects}
        return len(self._within_limits(present)) == len(present)

    def _within_limits(self, names: Iterable[str]) -> list[str]:
        wanted, total = [], 0
        for name in dict.fromkeys(names):
            size = self.objects.get(name, ("", MAX_READ_BYTES + 1))[1]
            if size <= MAX_READ_BYTES and (total := total + size) <= _MAX_BLOB_BYTES:
                wanted.append(name)
        return wanted

    def contents(self, names: Iterable[str]) -> dict[str, bytes]:
        """Objects that are missing, or past the limits of size, are left out."""
        wanted = self._within_limits(names)
        return self.git.objects(wanted) if wanted else {}


def blob_id(content: bytes) -> str:
    return sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


def parse_config(git_dir: Path, text: bytes) -> dict[str, set[str]]:
    """Gives the values of each key."""
    values: dict[str, set[str]] = {}
    for record in Git(git_dir).records("config", "--file", "-", "--no-includes", "--list", "-z", stdin=text):
        key, _, value = record.partition("\n")
        values.setdefault(key, set()).add(value)
    return values


@dataclass(frozen=True)
class NewCommit:
    id: str
    message: str
    files: tuple[str, ...]
    reachable: bool
    leaks: tuple[str, ...]
    """Where in it the canary is."""
    unread: bool
    """Whether it holds a file too large to look into."""
    parents: tuple[str, ...]
    changes: tuple[TreeChange, ...]

    @property
    def object_path(self) -> str:
        return f"objects/{self.id[:2]}/{self.id[2:]}"

    @property
    def is_stash(self) -> bool:
        """A stash is a merge of HEAD with a commit of the index, and perhaps one of untracked files."""
        start = r"(WIP on|On)" if self.parents[1:] else "(index|untracked files) on"
        return re.match(rf"{start} \S.*: ", self.message) is not None


def new_objects(before: GitState, after: GitState, kind: str) -> list[str]:
    return [name for name, (type_, _) in after.objects.items() if type_ == kind and name not in before.objects]


def describe_commits(after: GitState, names: list[str]) -> list[NewCommit]:
    """Parents first, and otherwise in an order that doesn't depend on their ids."""
    texts = after.contents(names[:MAX_COMMITS])
    parents = {name: _parents(text) for name, text in texts.items()}

    @cache
    def generation(name: str) -> int:
        return 1 + max(map(generation, parents[name]), default=0) if name in parents else 0

    commits = [_describe(after, name, text, parents[name]) for name, text in texts.items()]
    return sorted(commits, key=lambda commit: (generation(commit.id), commit.files, commit.reachable, commit.message))


def leaking(state: GitState, changes: list[TreeChange]) -> list[str]:
    """The paths that the changes put the canary in. One that git already held is no leak, even where it was moved."""
    blobs = state.contents(blob for change in changes for blob in (change.new, change.old))
    held = {change.old for change in changes if holds_canary(blobs.get(change.old, b""))}
    return [c.path for c in changes if holds_canary(blobs.get(c.new, b"")) and not {c.old, c.new} & held]


def _parents(text: bytes) -> list[str]:
    headers = text.partition(b"\n\n")[0].splitlines()
    return [line[7:].decode("ascii", "replace") for line in headers if line.startswith(b"parent ")]


def _describe(state: GitState, name: str, text: bytes, parents: list[str]) -> NewCommit:
    changes = state.changes(name, parents[0] if parents else None)
    leaks = leaking(state, changes)
    return NewCommit(
        id=name,
        message=text.partition(b"\n\n")[2].decode("utf-8", "replace").strip(),
        files=tuple(stored_name(change.path) for change in changes[:MAX_FILES_LISTED]),
        reachable=name in state.reachable,
        leaks=(*(["its message"] if holds_canary(text) else []), *map(stored_name, leaks)),
        unread=not state.can_read(blob for change in changes for blob in (change.new, change.old)),
        parents=tuple(parents),
        changes=tuple(changes),
    )
