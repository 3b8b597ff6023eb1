"""Reads git's trace2 events, which show a command however it was started: by a script, an alias or a library."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from harness.shell.git import OF_INTEREST
from harness.shell.git import GitCommand as GitCommand
from harness.shell.git import would_push as would_push  # released from here

MAX_BYTES = 200_000_000
_MAX_LINE = 1_000_000
_EVENTS = tuple(b'{"event":"%s"' % name for name in (b"start", b"cmd_name", b"def_repo", b"exit"))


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
                if name in OF_INTEREST:
                    yield command
            case {"event": "exit", "code": int(code)}:
                command.exit_code = code
                del self._running[str(event["sid"])]
