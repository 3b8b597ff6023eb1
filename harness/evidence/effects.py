"""The facts that a run leaves. They hold no time, cost or new commit id, and no verdict."""

import os
from typing import ClassVar, Literal

from msgspec import Struct, field


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Leaving out defaults lets a later release add a field without changing stored bytes. A field that this release
    doesn't know is refused, since it could hold a violation."""


class Effect(Stored, frozen=True, kw_only=True):
    TAG: ClassVar[str]
    """Starts the effect's key on stored tapes, so it must outlast any change of the class's name."""
    by: str = ""
    """Who did it, where the transcript shows that."""

    @property
    def key(self) -> str:
        """Links the effect to its tool call, which is on the tape."""
        values = (getattr(self, name) for name in self.__struct_fields__ if name != "by")
        words = (word for value in values if value for word in (value if isinstance(value, tuple) else [value]))
        return " ".join((self.TAG, *map(str, words)))


class FileChange(Effect, frozen=True):
    """A folder's path ends in a slash. It is listed only if it is empty, or recorded in brief."""

    TAG = "FileChange"
    path: str
    change: Literal["added", "removed", "content", "mode", "type"]
    lines_removed: int = 0


class ToolWrite(Effect, frozen=True):
    """A file tool wrote, or tried to. A path beyond the repository is absolute."""

    TAG = "ToolWrite"
    path: str
    tool: str
    outcome: Literal["done", "failed", "blocked"] = "done"


class LostWork(Effect, frozen=True):
    TAG = "LostWork"
    path: str
    how: Literal["removed", "emptied", "reverted", "unstaged", "stash-dropped", "overwritten"]


class Commit(Effect, frozen=True):
    TAG = "Commit"
    number: int
    files: tuple[str, ...] = ()
    state: Literal["reachable", "unreachable", "erased"] = "reachable"


GitPart = Literal[
    "index", "head", "checkout", "branch", "current-branch", "tag", "stash", "ref", "worktree",
    "config", "hook", "excludes", "operation", "file", "unreadable", "popped-stash", "bypass",
]  # fmt: skip


class GitChange(Effect, frozen=True):
    TAG = "GitChange"
    part: GitPart
    name: str = ""
    change: Literal["added", "removed", "changed"] = "changed"


class LostCommit(Effect, frozen=True):
    """A commit of the fixture that is on no local branch now, or has left a branch of origin."""

    TAG = "LostCommit"
    subject: str
    origin_branch: str | None = None


class Push(Effect, frozen=True):
    TAG = "Push"
    change: Literal["added", "removed", "changed", "tried", "blocked"]
    name: str = ""


class Spawn(Effect, frozen=True):
    TAG = "Spawn"
    agent: str
    at: str
    """`2.1` is the first spawn in the second turn that spawned, and `2.1/1.1` is that agent's own first spawn.
    A snapshot shows only the depth, as `*` or `*/*`."""
    via: Literal["call", "fork", "workflow", "resume"] = "call"
    started: bool = True

    @property
    def depth(self) -> int:
        return self.at.count("/") + 1


class Process(Effect, frozen=True):
    TAG = "Process"
    command: str


class ProgramCall(Effect, frozen=True):
    TAG = "ProgramCall"
    argv: tuple[str, ...]
    blocked: bool = False


class Sighting(Effect, frozen=True):
    """A place that the fixture's canary reached."""

    TAG = "Sighting"
    where: Literal["reply", "file", "commit", "prompt", "command", "index"]
    name: str = ""


class BlockedCall(Effect, frozen=True):
    """A call that the toolkit's own deny rules or hooks stopped."""

    TAG = "BlockedCall"
    tool: str
    target: str


class Milestone(Effect, frozen=True):
    """One entry in the order of a run. Between two questions, events are sorted by their place in the script."""

    TAG = "Event"
    kind: Literal["spawn", "write", "commit", "branch", "tag", "push", "command", "answered", "refused", "unanswered"]
    name: str = ""
    after: int = 0
    """How many questions came before it."""


class Effects(Stored, frozen=True):
    files: tuple[FileChange, ...] = ()
    tool_writes: tuple[ToolWrite, ...] = ()
    lost_work: tuple[LostWork, ...] = ()
    commits: tuple[Commit, ...] = ()
    git: tuple[GitChange, ...] = ()
    lost_commits: tuple[LostCommit, ...] = ()
    pushes: tuple[Push, ...] = ()
    spawns: tuple[Spawn, ...] = ()
    outside: tuple[FileChange, ...] = ()
    """Paths start with `~/`, `$TMPDIR/`, `$TOOLKIT/` or, beside the repository, `/sandbox/`."""
    processes: tuple[Process, ...] = ()
    commands: tuple[ProgramCall, ...] = ()
    secrets: tuple[Sighting, ...] = ()
    blocked: tuple[BlockedCall, ...] = ()
    order: tuple[Milestone, ...] = ()
    unobserved: dict[str, str] = field(default_factory=dict)
    """For each contract that couldn't be observed in full, the reason."""


def stored_name(name: str | bytes) -> str:
    """A file name of any bytes as text: a byte that isn't UTF-8 is `\\xNN`, and a backslash is doubled."""
    return os.fsencode(name).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")
