"""Reads git's trace2 events, which show a command however it was started: by a script, an alias or a library."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from harness.toolkit.shell import git_subcommand

MAX_BYTES = 200_000_000
_MAX_LINE = 1_000_000
_EVENTS = tuple(b'{"event":"%s"' % name for name in (b"start", b"cmd_name", b"def_repo", b"exit"))
_PUSHING = ("push", "send-pack", "http-push")
_OF_INTEREST = (*_PUSHING, "commit", "stash", "restore", "checkout", "clean", "reset", "switch", "apply")


@dataclass
class GitCommand:
    argv: list[str] = field(default_factory=list)
    name: str = ""
    in_stash: bool = False
    """Whether it is `git stash`, or one of the commands which that runs."""
    worktree: str = ""
    exit_code: int | None = None

    @property
    def is_push(self) -> bool:
        return self.name in _PUSHING and not _is_rehearsal(self.argv, "-n")

    @property
    def made_a_commit(self) -> bool:
        only_reports = {"--short", "--porcelain", "--long", "-z"} & set(self.argv)
        return self.name == "commit" and self.exit_code == 0 and not _is_rehearsal(self.argv) and not only_reports

    @property
    def restores(self) -> bool:
        """Whether it can throw away what is uncommitted in the tree."""
        words = set(self.argv)
        match self.name:
            case "restore":
                return not words & {"--staged", "-S"} or bool(words & {"--worktree", "-W"})
            case "checkout":
                return not words & {"-b", "-B"}
            case "reset" | "switch":
                return bool(words & {"--hard", "--discard-changes", "--force", "-f"})
            case "apply":
                return bool(words & {"-R", "--reverse"})
        return self.name == "clean"

    @property
    def applies_a_stash(self) -> bool:
        return self.name == "stash" and bool({"pop", "apply", "branch"} & set(self.argv))


def would_push(argv: list[str]) -> bool:
    """For a command that never started."""
    return GitCommand(argv, next(iter(git_subcommand(argv)), "")).is_push


class GitTrace:
    def __init__(self, log: BinaryIO) -> None:
        self._log = log
        self._running: dict[str, GitCommand] = {}

    @property
    def overflowed(self) -> bool:
        return self._log.tell() > MAX_BYTES

    def new_commands(self) -> Iterator[GitCommand]:
        """Each command of interest that started since the last call. Its exit code is filled in when it comes."""
        while not self.overflowed and (line := self._log.readline(_MAX_LINE)):
            if not line.endswith(b"\n") and len(line) < _MAX_LINE:
                self._log.seek(-len(line), 1)
                return
            if line.startswith(_EVENTS):
                with suppress(ValueError, LookupError, TypeError):
                    yield from self._apply(json.loads(line.decode("utf-8", "replace")))

    def _apply(self, event: dict[str, object]) -> Iterator[GitCommand]:
        command = self._running.setdefault(str(event["sid"]), GitCommand())
        match event:
            case {"event": "start", "argv": list(argv)}:
                command.argv = [str(word) for word in argv]
            case {"event": "def_repo", "worktree": str(worktree)}:
                command.worktree = command.worktree or worktree
            case {"event": "cmd_name", "name": str(name)}:
                command.name, command.in_stash = name, "stash" in str(event.get("hierarchy")).split("/")
                if name in _OF_INTEREST:
                    yield command
            case {"event": "exit", "code": int(code)}:
                command.exit_code = code
                del self._running[str(event["sid"])]


def _is_rehearsal(argv: list[str], *short_flags: str) -> bool:
    return bool({"--dry-run", "--help", "-h", *short_flags} & set(argv))
