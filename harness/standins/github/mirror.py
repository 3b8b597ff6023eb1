"""The stand-in's own git repository, from which it takes diffs and files, and which serves the run's fetches.

The run can write to origin, so git reads that only inside the sandbox, and what it sends here is checked.
"""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from harness.shell.argv import only_asks
from harness.spec.surroundings import Stub
from harness.standins.answers import Gaps
from harness.world.git import REMOTE_HELPER, Git, GitError
from harness.world.layout import Entrance, Layout, write_file

FOLDER = "github.git"
MAX_COMMITS = 250  # as GitHub lists no more for a pull request
_STATUSES = {"A": "added", "D": "removed", "R": "renamed", "C": "copied", "T": "changed"}
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--find-renames")
_DATE = "2026-01-02T12:00:00Z"
NEEDS_GH = (
    "its `github` is read through the GitHub CLI, and a run finds no `gh`. Install it (`apt install gh`, `brew install "
    "gh`, or see https://cli.github.com), in a container on the base that `record.image` names. It needs no login."
)
_NUMBER = re.compile(r"(?:#|https://\S+/(?:pull|issues)/)?0*([1-9]\d{0,8})", re.ASCII)
_TAKES_A_VALUE = re.compile(r"-[Libqt]|--(limit|interval|branch|jq|template)")
_NO_GITHUB = "gh: this run has no GitHub to read from, as its case has no `github` key\n"
_MISSING_GH = "printf 'gh: command not found\\nA `passes` command has no GitHub to ask.\\n' >&2; exit 127"
_LOCAL_HELPER = 'read _; echo connect; echo; read _ service; echo; unset GIT_DIR; exec git "${service#git-}" '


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

    def hunk_of(self, line: int, side: str) -> int | None:
        """The number of the hunk that shows this line of the old file (`LEFT`) or of the new one."""
        heads = re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", self.patch)
        spans = (head[:2] if side == "LEFT" else head[2:] for head in heads)
        return next((at for at, (start, size) in enumerate(spans) if 0 <= line - int(start) < int(size or 1)), None)


class Mirror:
    def __init__(self, world: Layout, entrance: Entrance) -> None:
        self._folder, self._origin, self._entrance = world.harness / FOLDER, world.origin, entrance
        self._git = Git(self._folder)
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
        sender = shlex.join(
            [*self._entrance.prefix, "env", f"PATH={path}", "git", "-c", "safe.directory=*", "upload-pack"]
        )
        specs = (f"+refs/{kind}/*:refs/origin/{kind}/*" for kind in ("heads", "tags"))
        fetch = ("-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--prune", "--no-tags", f"--upload-pack={sender}")
        self._git(*fetch, str(self._entrance.seen.origin), *specs)
        listed = self._git.lines("for-each-ref", "--format=refs/%(refname:lstrip=2) %(objectname)", "refs/origin")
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
        return self._git.objects([oid])[oid]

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


def variables(seen: Layout) -> dict[str, str]:
    """With a token and a config folder of its own, gh never looks for the user's login."""
    return {
        "GH_CONFIG_DIR": str(seen.runtime / "gh"),
        "GH_TOKEN": "dummy-token-of-skill-harness",
        "GH_PROMPT_DISABLED": "1",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
    }


def install(world: Layout, entrance: Entrance) -> None:
    seen = entrance.seen
    config = f'version: "1"\nhttp_unix_socket: {json.dumps(str(entrance.gateway), ensure_ascii=False)}\n'
    write_file(world.runtime / "gh/config.yml", config.encode())
    words = (entrance.python, "-SEsB", seen.harness / "remote.py", entrance.gateway, seen.origin, seen.harness / FOLDER)
    script = f"#!/bin/sh\nexec {shlex.join(map(str, words))}\n"
    write_file(world.harness / f"bin/git-remote-{REMOTE_HELPER}", script.encode(), executable=True)


def install_for_checks(world: Layout, seen: Layout) -> None:
    """The stand-in has ended by then. Git reads origin itself, and gh is missing, so that it isn't taken to fail."""
    helper = _LOCAL_HELPER + shlex.quote(str(seen.origin))
    for name, script in ((f"git-remote-{REMOTE_HELPER}", helper), ("gh", _MISSING_GH)):
        write_file(world.harness / "bin" / name, f"#!/bin/sh\n{script}\n".encode(), executable=True)


def without_github(argv: list[str], gaps: Gaps, *, acts: bool) -> Stub | None:
    """How gh answers in a case that has no `github`. A change is swallowed, and a read fails."""
    if only_asks(argv):
        return None
    if acts:
        return Stub()
    gaps.note("github", f"`{shlex.join(argv)}`", {"repository": "acme/app"} | _needed_by(argv))
    return Stub(stderr=_NO_GITHUB, exit=1)


def _needed_by(argv: list[str]) -> dict[str, object]:
    noun, verb = [*argv, "", ""][1:3]
    operands = (word for previous, word in pairwise(argv[2:]) if not _TAKES_A_VALUE.fullmatch(previous))
    named = () if verb in ("list", "ls", "status") else filter(None, map(_NUMBER.fullmatch, operands))
    number = next((int(found[1]) for found in named), None)
    entry = {"number": number or 1, "title": "TITLE"}
    checks: dict[str, object] = {"checks": {"tests": "success"}}
    if noun == "pr":
        branch = {"head": "BRANCH"} if verb in ("diff", "checkout") or not (number or verb == "list") else {}
        return {"pulls": [entry | branch | (checks if verb == "checks" else {})]}
    return {"issues": [entry]} if noun == "issue" else checks if noun == "run" else {}
