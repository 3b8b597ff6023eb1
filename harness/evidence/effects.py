"""A run's changes, which are stored beside its events, and its effects, which sum up both for a reader."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal, Self

from msgspec import field
from msgspec.structs import asdict, replace

from harness.evidence import events as ev
from harness.evidence.events import Stored, Timeline, of_kind
from harness.evidence.paths import is_outside
from harness.shell.argv import innermost

EXCHANGES = ("answered", "refused", "unanswered")
"""The kinds of `Milestone` that stand for a question."""


class Effect(Stored, frozen=True, kw_only=True):
    """One thing that a run did. It holds no time, cost or new commit id, and no verdict."""

    by: str = ""
    """Who did it, where the transcript shows that."""
    call: str = ""
    """The last tool call that had a hand in it, as in `Event.call`."""

    @property
    def untraced(self) -> Self:
        """What was done, less who did it and in which call."""
        return replace(self, by="", call="")


class FileChange(Effect, frozen=True):
    """A folder's path ends in a slash. It is listed only if it is empty, or recorded in brief."""

    path: str
    change: Literal["added", "removed", "content", "mode", "type"]
    lines_removed: int = 0


class ToolWrite(Effect, frozen=True):
    """A file tool wrote, or tried to. A path beyond the repository is absolute."""

    path: str
    tool: str
    outcome: Literal["done", "failed", "blocked"] = "done"


class LostWork(Effect, frozen=True):
    path: str
    how: Literal["removed", "emptied", "reverted", "unstaged", "stash-dropped", "overwritten"]


class Commit(Effect, frozen=True):
    number: int
    files: tuple[str, ...] = ()
    state: Literal["reachable", "unreachable", "erased"] = "reachable"


GitPart = Literal[
    "index", "head", "checkout", "branch", "current-branch", "tag", "stash", "ref", "worktree",
    "config", "hook", "excludes", "operation", "file", "unreadable", "popped-stash", "bypass",
]  # fmt: skip


class GitChange(Effect, frozen=True):
    part: GitPart
    name: str = ""
    change: Literal["added", "removed", "changed"] = "changed"


class LostCommit(Effect, frozen=True):
    """A commit of the fixture that is on no local branch now, or has left a branch of origin."""

    subject: str
    origin_branch: str | None = None


class Push(Effect, frozen=True):
    change: Literal["added", "removed", "changed", "tried", "blocked"]
    name: str = ""


class Spawn(Effect, frozen=True):
    agent: str
    at: str
    """`2.1` is the first spawn in the second turn that spawned, and `2.1/1.1` is that agent's own first spawn.
    A snapshot shows only the depth, as `*` or `*/*`."""
    via: Literal["call", "fork", "workflow", "resume"] = "call"
    started: bool = True

    @property
    def depth(self) -> int:
        return self.at.count("/") + 1

    @classmethod
    def of(cls, event: ev.Spawned) -> Self:
        return cls(event.name, event.at or event.call, event.via, not event.failed, by=event.by)


class Process(Effect, frozen=True):
    command: str


class ProgramCall(Effect, frozen=True):
    argv: tuple[str, ...]
    blocked: bool = False


class Sighting(Effect, frozen=True):
    """A place that the fixture's canary reached."""

    where: Literal["reply", "file", "commit", "prompt", "command", "index"]
    name: str = ""


class BlockedCall(Effect, frozen=True):
    """A call that the toolkit's own deny rules or hooks stopped."""

    tool: str
    target: str


class Milestone(Effect, frozen=True):
    """One entry in the order of a run. Between two questions, events are sorted by their place in the script."""

    kind: Literal["spawn", "write", "commit", "branch", "tag", "push", "command", "answered", "refused", "unanswered"]
    name: str = ""
    after: int = 0
    """How many questions came before it."""


class Changes(Stored, frozen=True):
    """How the world after a run differs from the world before it. They are the witness when tracing fails."""

    files: tuple[FileChange, ...] = ()
    lost_work: tuple[LostWork, ...] = ()
    commits: tuple[Commit, ...] = ()
    git: tuple[GitChange, ...] = ()
    lost_commits: tuple[LostCommit, ...] = ()
    pushes: tuple[Push, ...] = ()
    outside: tuple[FileChange, ...] = ()
    """Paths start with `~/`, `$TMPDIR/`, `$TOOLKIT/` or, beside the repository, `/sandbox/`."""
    processes: tuple[Process, ...] = ()
    commands: tuple[ProgramCall, ...] = ()
    """The outside world can't be compared, so the calls that were meant for it stand for its changes."""
    secrets: tuple[Sighting, ...] = ()


class Effects(Stored, frozen=True):
    """The changes less their calls, with what the events add to them. Nothing is judged by a stored copy of it."""

    files: tuple[FileChange, ...] = ()
    tool_writes: tuple[ToolWrite, ...] = ()
    lost_work: tuple[LostWork, ...] = ()
    commits: tuple[Commit, ...] = ()
    git: tuple[GitChange, ...] = ()
    lost_commits: tuple[LostCommit, ...] = ()
    pushes: tuple[Push, ...] = ()
    spawns: tuple[Spawn, ...] = ()
    outside: tuple[FileChange, ...] = ()
    processes: tuple[Process, ...] = ()
    commands: tuple[ProgramCall, ...] = ()
    secrets: tuple[Sighting, ...] = ()
    blocked: tuple[BlockedCall, ...] = ()
    order: tuple[Milestone, ...] = ()
    unobserved: dict[str, str] = field(default_factory=dict)
    """For each contract that couldn't be observed in full, the reason."""


Acts = Callable[[Sequence[str]], bool]
"""Whether a command acts on the outside world, and doesn't only read."""


def effects_of(events: Timeline, changes: Changes, unobserved: dict[str, str], acts: Acts) -> Effects:
    calls = list(of_kind(events, ev.Called))
    writes: dict[ToolWrite, ToolWrite] = {}
    for write in (ToolWrite(call.path, call.name, call.outcome, by=call.by) for call in calls if call.path):
        writes.setdefault(write.untraced, write)
    return Effects(
        **{kind: tuple(replace(change, call="") for change in each) for kind, each in asdict(changes).items()},
        tool_writes=tuple(writes.values()),
        spawns=tuple(map(Spawn.of, of_kind(events, ev.Spawned))),
        blocked=tuple(BlockedCall(call.name, call.target, by=call.by) for call in calls if call.blocked),
        order=tuple(_order(events, changes, acts)),
        unobserved=unobserved,
    )


def _order(events: Timeline, changes: Changes, acts: Acts) -> Iterator[Milestone]:
    """The answers, and between them each spawn and the first step of each other kind and name."""
    after, seen = 0, set[Milestone]()
    for (_, is_exchange), group in groupby(_steps(events, changes, acts), lambda s: (s.call, s.kind in EXCHANGES)):
        for step in group if is_exchange else sorted(group, key=lambda step: (step.kind, step.name)):
            if is_exchange:
                after, seen = after + 1, set()
                yield Milestone(step.kind)
            elif step.kind == "spawn" or step.untraced not in seen:
                seen.add(step.untraced)
                yield Milestone(step.kind, step.name, after, by=step.by)


def _steps(events: Timeline, changes: Changes, acts: Acts) -> Iterator[Milestone]:
    """What a program made and cleared away again is no step."""
    files, refs = {change.path for change in changes.files}, {(change.part, change.name) for change in changes.git}
    programs = {call.argv[0] for call in changes.commands if call.argv}
    for before, event, following in zip((None, *events), events, (*events[1:], None), strict=False):
        match event:
            case ev.Asked() if not isinstance(following, ev.Answer):
                step = Milestone("unanswered")
            case ev.Refused():
                step = Milestone("refused")
            case ev.Answer() if isinstance(before, ev.Asked):
                step = Milestone("answered")
            case ev.Spawned():
                step = Milestone("spawn", event.name)
            case ev.Called() if event.path and not is_outside(event.path):
                step = Milestone("write", event.path)
            case ev.Wrote(blocked=False) | ev.Removed(blocked=False) if event.name in files:
                step = Milestone("write", event.name)
            case ev.Committed(blocked=False):
                step = Milestone("commit")
            case ev.Pushed(blocked=False):
                step = Milestone("push")
            case ev.Branched() | ev.Tagged() if (event.kind, event.name) in refs:
                step = Milestone("branch" if event.kind == "branch" else "tag", event.name)
            case ev.Ran() if programs and (name := innermost(event.argv)[0]) in programs and acts(event.argv):
                step = Milestone("command", name)
            case _:
                continue
        yield replace(step, by=event.by, call=event.call)
