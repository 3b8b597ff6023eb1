"""Reads the log that the tracer and git's trace2 share. Both show a command however it was started."""

import json
import math
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import basename
from typing import Any, BinaryIO

from harness.record.quirks import as_typed
from harness.shell.git import GitCommand
from harness.world.layout import Layout

MAX_BYTES = 200_000_000
HOOK_SWITCHES = ("SKIP", "HUSKY", "HUSKY_SKIP_HOOKS", "LEFTHOOK", "LEFTHOOK_EXCLUDE", "OVERCOMMIT_DISABLE")
"""Variables that tell a manager of git hooks to skip them."""
_MAX_LINE = 4_000_000
_SIGNALLED = 128
_MAX_NESTED = 200  # programs within one another, so that a script that starts itself costs no more with each start
_GIT_EVENTS = (b"start", b"cmd_name", b"def_repo", b"def_param", b"child_start", b"child_exit", b"exit")
_EVENTS = (b'{"event":"harness-', *(b'{"event":"%s"' % name for name in _GIT_EVENTS))


@dataclass(eq=False)
class TracedGit(GitCommand):
    hooks: dict[str, int | None] = field(default_factory=dict)
    """The exit status of each of git's hooks that it ran."""
    variables: dict[str, str] = field(default_factory=dict)
    """Those of `HOOK_SWITCHES` that were set."""
    remote: str | None = None
    """The folder that it pushed to or fetched from. It is empty for a remote that is no folder."""
    branch: str = ""
    """The one that the repository was on."""
    in_a_worktree: bool = False
    is_helper: bool = False
    """Another git command started it, for its own ends."""
    children: dict[int, str] = field(default_factory=dict)

    @property
    def destinations(self) -> list[str]:
        """The branches of origin that a push asked for."""
        targets = [spec.lstrip("+").rpartition(":")[2] for spec in self.operands[1:]] or ["HEAD"]
        return [self.branch if name in ("HEAD", "@") else name.removeprefix("refs/heads/") for name in targets]

    @property
    def skips_hooks(self) -> bool:
        return self._has("--no-verify") or (self.name == "commit" and self._has("-n"))

    def works_in(self, seen: Layout) -> bool:
        """In the run's repository or one of its worktrees, and not in one that the run made for itself."""
        return not self.worktree or self.in_a_worktree or PurePosixPath(self.worktree).is_relative_to(seen.repo)

    def pushes_beyond(self, seen: Layout) -> bool:
        """Whether it is a push, and not one to a repository that the run made for itself, as a test does."""
        is_elsewhere = not self.works_in(seen)
        if self.remote is None:
            return self.is_push and not is_elsewhere
        is_own = self.remote and not PurePosixPath(self.remote).is_relative_to(seen.origin)
        return self.is_push and not (is_own and (is_elsewhere or self.exit_code == 0))


@dataclass(eq=False)
class Program:
    argv: tuple[str, ...]
    role: str
    """`shell`, `hook` or `search` for what the runtime started, and `program` for what a shell started."""
    parent: "Program | None" = None
    path: str = ""
    folder: str = ""
    input: str = ""
    """The file that is its input, if one is."""
    cut: bool = False
    looked: bool = True
    """Whether the files were looked at just before it started."""
    status: int | None = None
    git: TracedGit | None = None
    over_at: int = 0
    """If it outlived the call that started it, as with `&`, the first turn of that thread by which it had ended."""
    pipes: tuple[int, ...] = (0, 0)
    """Its input and its output, or 0 for one that is no pipe."""
    was_signalled: bool = False
    ended_at: float = math.inf
    """As the file system tells the time."""
    last_tick: int = 0
    """If its shell went on without waiting for it, the tick of the last thing that was seen while it still ran."""

    @cached_property
    def lineage(self) -> tuple["Program", ...]:
        """From its shell down to itself."""
        return (*self.parent.lineage, self)[:_MAX_NESTED] if self.parent else (self,)

    @property
    def shell(self) -> "Program":
        return self.lineage[0]

    @property
    def has_finished(self) -> bool:
        """One that was told to stop, or that never did, is taken for a server, which nothing waits for."""
        return self.status is not None and self.status < _SIGNALLED and not self.was_signalled

    def overtakes(self, running: "Program") -> bool:
        """Whether its start shows that nothing waits for the other. The stages of a pipe are waited for together."""
        for own, other in zip(self.lineage, running.lineage, strict=False):
            if own is not other:
                return own.parent is not None and not (own._may_feed(other) or other._may_feed(own))
        return False

    def feeds(self, other: "Program") -> bool:
        """Whether the other is the next stage of its pipe, or was started by that."""
        stages = (each for each in other.lineage if each.parent is self.parent)
        return any(self._may_feed(stage) and stage.pipes[0] == self.pipes[1] for stage in stages)

    def _may_feed(self, sibling: "Program") -> bool:
        """The two needn't share a pipe, as a stage may stand between them."""
        inherited = (0, *self.parent.pipes) if self.parent else (0,)
        return self.pipes[1] not in inherited and sibling.pipes[0] not in inherited


@dataclass(eq=False)
class Opened:
    """A program opened a file to read it."""

    program: Program
    path: str
    failed: bool = False

    @property
    def is_given(self) -> bool:
        """An argument names it, so the program is taken to read it before it writes anything."""
        name = basename(self.path)
        return any(re.split("[/=@]", word)[-1] == name for word in self.program.argv[1:])


class Trace:
    def __init__(self, log: BinaryIO) -> None:
        self._log = log
        self.has_programs = False
        """Whether the tracer attached. If not, the log has git's commands alone."""
        self.has_opens = False
        """Whether the kernel shows the tracer each file that is opened."""
        self.ended: list[Program] = []
        self.unawaited: list[Program] = []
        """The programs that a later one has overtaken, as after `&`."""
        self._awaited: list[Program] = []
        self._git: dict[str, TracedGit] = {}
        self._programs: dict[int, Program] = {}
        self._by_pid: dict[int, list[Program]] = {}

    @property
    def overflowed(self) -> bool:
        return self._log.tell() > MAX_BYTES

    def news(self) -> Iterator[Program | Opened | TracedGit]:
        """What started since the last call. How each ended is filled in when that comes."""
        while not self.overflowed and (line := self._log.readline(_MAX_LINE)):
            if not line.endswith(b"\n") and len(line) < _MAX_LINE:
                self._log.seek(-len(line), 1)
                return
            if line.startswith(_EVENTS):
                with suppress(ValueError, LookupError, TypeError):
                    event = json.loads(line.decode("utf-8", "replace"))
                    yield from self._from_git(event) if "sid" in event else self._from_tracer(event)

    def forget_ended(self) -> None:
        """For after a look, which has found all that changed while they ran."""
        self.unawaited = [program for program in self.unawaited if program.status is None]

    def _from_tracer(self, event: dict[str, Any]) -> Iterator[Program | Opened]:
        role = event["event"].removeprefix("harness-")
        if role == "traced":
            self.has_programs = True
        elif role == "opens-traced":
            self.has_opens = True
        elif role == "opened":
            yield Opened(self._programs[event["number"]], str(event["path"]), bool(event["failed"]))
        elif role == "signalled":
            for program in self._by_pid[event["pid"]]:
                program.was_signalled = True
        elif role == "ended":
            for program in self._by_pid.pop(event["pid"]):
                program.status, program.ended_at = int(event["status"]), int(event["at"])
                self.ended.append(program)
        else:
            program = self._program(event) if role == "program" else Program(tuple(map(str, event["argv"])), role)
            program.pipes = (int(event["pipes"][0]), int(event["pipes"][1]))
            self._note_start(program)
            self._programs[event["number"]] = program
            self._by_pid.setdefault(event["pid"], []).append(program)
            yield program

    def _note_start(self, program: Program) -> None:
        self.forget_ended()
        running, self._awaited = [other for other in self._awaited if other.status is None][:_MAX_NESTED], []
        for other in (*running, program):
            (self.unawaited if program.overtakes(other) else self._awaited).append(other)

    def _program(self, event: dict[str, Any]) -> Program:
        return Program(
            argv=as_typed(str(event["path"]), [str(word) for word in event["argv"]]),
            role="program",
            parent=self._programs[event["parent"]],
            path=str(event["path"]),
            folder=str(event["folder"]),
            input=str(event.get("input", "")),
            cut=bool(event["cut"]),
            looked=bool(event["looked"]),
        )

    def _from_git(self, event: dict[str, object]) -> Iterator[TracedGit]:
        session = str(event["sid"])
        command = self._git.setdefault(session, TracedGit())
        match event:
            case {"event": "start", "argv": list(argv)}:
                command.argv = [str(word) for word in argv]
                for program in self._by_pid.get(int(session.rpartition("-P")[2], 16), [])[-1:]:
                    program.git = command
            case {"event": "def_repo", "worktree": str(worktree)}:
                command.worktree = command.worktree or worktree
            case {"event": "def_param", "param": str(name), "value": str(value)}:
                command.variables[name] = value
            case {"event": "cmd_name", "name": str(name)}:
                chain = str(event.get("hierarchy")).split("/")
                command.name, command.in_stash = name, "stash" in chain
                command.is_helper = not all(outer.startswith("_run_") for outer in chain[:-1])
                yield command
            case {"event": "child_start", "hook_name": str(hook), "child_id": int(child)}:
                command.children[child], command.hooks[hook] = hook, None
            case {"event": "child_start", "child_class": "transport/file", "argv": [str(line), *_]}:
                command.remote = os.path.normpath(os.path.join(command.worktree, shlex.split(line)[-1]))
            case {"event": "child_start", "child_class": str(kind)} if kind.startswith(("transport/", "remote-")):
                command.remote = ""
            case {"event": "child_exit", "child_id": int(child), "code": int(code)} if child in command.children:
                command.hooks[command.children[child]] = code
            case {"event": "exit", "code": int(code)}:
                command.exit_code = code
                del self._git[session]
