"""The stand-in's own git repository, from which it takes diffs and files, and which serves the run's fetches.

The run can write to origin, so git reads that only inside the sandbox, and what it sends here is checked.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.record.sandboxes import Entrance
from harness.record.world.git import Git, GitError
from harness.record.world.layout import Layout

FOLDER = "github.git"
MAX_COMMITS = 250  # as GitHub lists no more for a pull request
_STATUSES = {"A": "added", "D": "removed", "R": "renamed", "C": "copied", "T": "changed"}
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--find-renames")
_DATE = "2026-01-02T12:00:00Z"


@dataclass(frozen=True)
class Revision:
    oid: str
    name: str
    email: str
    date: str
    message: str


@dataclass(frozen=True)
class FilePatch:
    path: str
    status: str
    patch: str

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.patch.split("\n"))


class Mirror:
    def __init__(self, world: Layout, entrance: Entrance) -> None:
        self._folder, self._origin, self._entrance = world.harness / FOLDER, world.origin, entrance
        self._stamp: object = None
        self._fetched: dict[str, str] = {}
        self.refs: dict[str, str] = {}
        self._tips: dict[str, list[str]] = defaultdict(list, {ref: [oid] for ref, oid in _loose_heads(world.origin)})
        self._read = cache(self._text)

    def sync(self) -> None:
        """Takes in what was pushed since the last time. A branch that only the stand-in moved stays as it is."""
        if (stamp := sorted(_stamps(self._origin))) == self._stamp:
            return
        if not self._folder.exists():
            self._folder.mkdir()
            self._git("init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1")
            self._git("config", "transfer.hideRefs", "refs/origin")
        path = os.pathsep.join(map(str, self._entrance.path))
        sender = shlex.join([*self._entrance.prefix, "env", f"PATH={path}", "git", "upload-pack"])
        specs = (f"+refs/{kind}/*:refs/origin/{kind}/*" for kind in ("heads", "tags"))
        fetch = ("-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--prune", "--no-tags", f"--upload-pack={sender}")
        self._git(*fetch, str(self._entrance.seen.origin), *specs)
        listed = Git(self._folder).lines(
            "for-each-ref", "--format=refs/%(refname:lstrip=2) %(objectname)", "refs/origin"
        )
        now = dict(line.split(" ") for line in listed)
        self.set_refs({ref: now.get(ref) for ref in now | self._fetched if now.get(ref) != self._fetched.get(ref)})
        self._stamp, self._fetched = stamp, now

    def set_refs(self, changes: dict[str, str | None]) -> None:
        """None removes a ref."""
        changes = {ref: oid for ref, oid in changes.items() if self.refs.get(ref) != oid}
        if changes:
            orders = (f"update {ref}\0{oid}\0\0" if oid else f"delete {ref}\0\0" for ref, oid in changes.items())
            self._git("update-ref", "--stdin", "-z", stdin=os.fsencode("".join(orders)))
        for ref, oid in changes.items():
            if oid is None:
                del self.refs[ref]
            else:
                self.refs[ref] = oid
                self._tips[ref] += [oid] if oid not in self._tips[ref] else []

    def named(self, kind: str) -> dict[str, str]:
        """The `heads` or the `tags`."""
        prefix = f"refs/{kind}/"
        return {ref.removeprefix(prefix): oid for ref, oid in sorted(self.refs.items()) if ref.startswith(prefix)}

    def tips(self, branch: str) -> list[str]:
        """Each commit that the branch has stood at, from the start of the run."""
        return self._tips[f"refs/heads/{branch}"]

    def resolve(self, name: str) -> str | None:
        """The commit of a branch, a tag or an id."""
        with suppress(GitError, ValueError):
            return self._text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip()
        return None

    def diff(self, base: str, head: str) -> str:
        return self._read(*_DIFF, f"{base}...{head}")

    def patches(self, base: str, head: str) -> str:
        return self._read("format-patch", "--stdout", "--no-signature", f"{base}..{head}")

    def files(self, base: str, head: str) -> Iterator[FilePatch]:
        words = iter(self._read(*_DIFF, "--name-status", "-z", f"{base}...{head}").split("\0")[:-1])
        parts = iter(re.split(r"(?m)^diff --git ", self.diff(base, head))[1:])
        for letters in words:
            path, part = next(words), next(parts)
            path = next(words) if letters[0] in "RC" else path
            part = next(parts) if letters[0] == "T" else part  # git shows a change of type as two patches
            hunks = part[part.find("\n@@") + 1 :].rstrip("\n") if "\n@@" in part else ""
            yield FilePatch(path, _STATUSES.get(letters[0], "modified"), hunks)

    def log(self, head: str, base: str | None = None, limit: int = MAX_COMMITS) -> list[Revision]:
        """The oldest first."""
        shape = ("--format=%H%n%an%n%ae%n%ad%n%B", "--date=format:%Y-%m-%dT%H:%M:%SZ")
        text = self._read("log", "-z", "--reverse", f"-{limit}", *shape, head, *([f"^{base}"] if base else []), "--")
        return [Revision(*record.removesuffix("\n").split("\n", 4)) for record in text.split("\0") if record]

    def entries(self, commit: str, path: str) -> list[tuple[str, str, str]]:
        """The kind, id and path of a file, or of all in a folder if the path ends in a slash or is empty."""
        records = self._read("ls-tree", "-z", commit, "--", path or ".").split("\0")[:-1]
        return [(*head.split()[1:], name) for head, name in (line.split("\t", 1) for line in records)]  # type: ignore[misc]

    def blob(self, oid: str) -> bytes:
        return self._git("cat-file", "blob", oid)

    def merged_tree(self, base: str, head: str) -> str | None:
        """None if the two conflict."""
        if not self.log(base, head, limit=1):
            return f"{head}^{{tree}}"
        with suppress(GitError):
            return self._read("merge-tree", "--write-tree", base, head).strip()
        return None

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        git = Git(self._folder, {"GIT_AUTHOR_DATE": _DATE, "GIT_COMMITTER_DATE": _DATE})
        options = (word for parent in parents for word in ("-p", parent))
        return git("commit-tree", *options, tree, stdin=message.encode("utf-8", "replace")).decode().strip()

    def _text(self, *arguments: str) -> str:
        return self._git(*arguments).decode("utf-8", "replace")

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return Git(self._folder)(*arguments, stdin=stdin)


def _ref_files(origin: Path) -> Iterator[Path]:
    if not (origin / "refs").is_symlink():
        yield from (Path(folder, name) for folder, _, names in os.walk(origin / "refs") for name in names)


def _stamps(origin: Path) -> Iterator[tuple[Path, int, int]]:
    for path in (*_ref_files(origin), origin / "packed-refs"):
        with suppress(OSError):
            yield path, (status := path.lstat()).st_ino, status.st_mtime_ns


def _loose_heads(origin: Path) -> Iterator[tuple[str, str]]:
    """As the fixture left them. Asking git would slow the start of each run."""
    for path in _ref_files(origin):
        if path.is_file() and not path.is_symlink() and path.stat().st_size == len("0" * 40 + "\n"):
            yield path.relative_to(origin).as_posix(), path.read_text("ascii", "replace").strip()
