"""Carries the shell calls, hooks and git commands of a person's own Claude Code into the sandbox."""

import asyncio
import json
import os
import shlex
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path

from harness.model.wire import Json
from harness.record.inside import notes
from harness.record.inside.watch import note
from harness.record.quirks import SHELL_MARK
from harness.record.runtimes import Start
from harness.record.runtimes.attended import Setup
from harness.record.runtimes.launcher import INSIDE
from harness.standins.server import listening
from harness.world.layout import write_file

OUR_HOOK = "skill-harness-hook"
MAX_LINE_BYTES = 256_000_000
_CLOSING_SECONDS = 15
_CANCELLED = "cancelled"
_PYTHON = (os.path.realpath(sys.executable), "-SEsB")
_RUNNERS = ("python", "python3", "npx", "uv")  # `python -m pytest` runs pytest too
# Of all that Claude Code hands to a command, which includes the person's own variables, only these go on.
_PASSED_ON = (
    *("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_DATA"),
    *("CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR", "GIT_EDITOR"),
)


class Relays:
    def __init__(
        self,
        setup: Setup,
        start: Start,
        variables: dict[str, str],
        on_event: Callable[[Json], Awaitable[Json]],
        on_hook: Callable[[Json], None],
    ) -> None:
        """`variables` are the project's own. `on_hook` gets what the SDK would give as a `hook_response`."""
        self._setup, self._start, self._world, self._variables = setup, start, setup.world, variables
        self._config = (f"{setup.config}/", f"{setup.world.config}/")
        """The world's config folder stands for the person's."""
        self._on_event, self._on_hook = on_event, on_hook
        self._numbers = count()
        self._waiting: dict[int, asyncio.Queue[Json]] = {}
        self._asking: set[asyncio.Task[object] | None] = set()
        self.folder = setup.world.root / "relays"
        """It has `prefix`, and the `git` that Claude Code is to find. A sandbox doesn't show it."""
        self.died = asyncio.Event()
        # Claude Code's own start of each shell does these two, from files that stay outside.
        programs = "".join(f":{shlex.quote(str(plugin / 'bin'))}" for plugin in start.plugins)
        exports = f"{shlex.quote(self._config[1])}session-env/*/*.sh"
        self._preamble = f'PATH="$PATH"{programs}; for __f in {exports}; do [ -f "$__f" ] && . "$__f"; done; '

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        pipe, program = asyncio.subprocess.PIPE, self._world.harness / "shells.py"
        self._shells = await asyncio.create_subprocess_exec(
            *(self._start.launcher, "-SEsB", program),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            env={"PATH": os.defpath},
            limit=MAX_LINE_BYTES,
            start_new_session=True,
        )
        assert self._shells.stdin and self._shells.stdout
        self._orders, news = self._shells.stdin, self._shells.stdout
        self.folder.mkdir()
        os.mkfifo(self.folder / "lifeline")
        try:
            with listening(self.folder) as (listener, address), open(self.folder / "lifeline", "r+b", buffering=0):
                self._write_programs(address, json.loads(await news.readline() or '{"env": {}}')["env"])
                hearing = asyncio.create_task(self._hear(news))
                server = await asyncio.start_unix_server(self._answer, sock=listener, limit=MAX_LINE_BYTES)
                try:
                    yield
                finally:
                    server.close()
                    for task in filter(None, (hearing, *self._asking)):
                        task.cancel()
        finally:
            self._orders.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._shells.communicate(), _CLOSING_SECONDS)

    def _write_programs(self, address: Path, environment: dict[str, str]) -> None:
        kept = " ".join(f'${{{name}+"{name}=${name}"}}' for name in _PASSED_ON)
        python = shlex.join([*_PYTHON, str(INSIDE / "relay.py")])
        relay = f"exec /usr/bin/env -i {kept} {python}"
        far, near = shlex.quote(str(address)), self.folder / "shell.json"
        shell = f"{far} shell" if self._setup.isolates else f"{shlex.quote(str(near))} stay"
        if not self._setup.isolates:
            variables = environment | self._variables | {"PATH": self._write_shims(environment.get("PATH", ""))}
            settings = {"env": variables, "config": self._config, "preamble": self._preamble}
            files = {"lifeline": str(self.folder / "lifeline"), "log": str(self._world.trace)}
            near.write_text(json.dumps(settings | files))
        prefix = (
            f'#!/bin/sh\ncase "$1" in\n{OUR_HOOK}) {relay} {far} event;;\n'
            f'*{shlex.quote(SHELL_MARK)}*) {relay} {shell} "$1";;\n*) {relay} {far} hook "$1";;\nesac\n'
        )
        write_file(self.folder / "prefix", os.fsencode(prefix), executable=True)
        write_file(self.folder / "bin/git", os.fsencode(f'#!/bin/sh\n{relay} {far} git "$@"\n'), executable=True)
        # Only a Claude Code that ignores the prefix comes to run this.
        refusal = (
            b"#!/bin/sh\necho 'This Claude Code runs hooks outside the sandbox, so nothing may run.' >&2\nexit 2\n"
        )
        write_file(self.folder / "bin" / OUR_HOOK, refusal, executable=True)
        self._shell = environment.get("SHELL", "/bin/sh")

    def _write_shims(self, path: str) -> str:
        """Gives PATH with them in front. One for a program that isn't there would make it seem to be."""
        world, folder = self._world, self._world.harness / "watched"
        watch = shlex.join([*_PYTHON, str(world.harness / "watch.py"), str(self._setup.gateway), str(world.trace)])
        for name in {*self._setup.named, *os.listdir(world.harness / "bin"), *(_RUNNERS if self._setup.named else ())}:
            if shutil.which(name, path=path):
                write_file(folder / name, os.fsencode(f'#!/bin/sh\nexec {watch} "$0" "$@"\n'), executable=True)
        note(str(world.trace), notes.line("traced"))
        return f"{folder}{os.pathsep}{path}"

    async def _hear(self, lines: asyncio.StreamReader) -> None:
        with suppress(ValueError, LookupError):
            async for line in lines:
                if queue := self._waiting.get((news := json.loads(line))["id"]):
                    queue.put_nowait(news)
        self.died.set()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._asking.add(task := asyncio.current_task())
        try:
            with suppress(OSError, asyncio.CancelledError):
                order = json.loads(await reader.readline() or "null")
                if order and order["kind"] == "event":
                    answer = await self._on_event(json.loads(order["input"].encode("latin-1").decode(errors="replace")))
                    writer.write(_line({"stream": 1, "data": json.dumps(answer)}) + _line({"status": 0}))
                elif order:
                    await self._run(order, reader, writer)
                await writer.drain()
        finally:
            self._asking.discard(task)
            writer.close()

    async def _run(self, order: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Claude Code ends a call by ending its relay."""
        queue = self._waiting[number := next(self._numbers)] = asyncio.Queue()
        hangup = asyncio.create_task(reader.read())
        hangup.add_done_callback(lambda _: queue.put_nowait({"status": None}))
        self._orders.write(_line(self._inside(order) | {"id": number}))
        said = {1: "", 2: ""}
        try:
            while "status" not in (news := await queue.get()):
                said[news["stream"]] += news["data"] if order["kind"] == "hook" else ""
                writer.write(_line(news))
        finally:
            hangup.cancel()
            del self._waiting[number]
        if news["status"] is None:
            self._orders.write(_line({"id": number}))
        if order["kind"] == "hook" and (event := _hook_input(order["input"])):
            stdout, stderr = (text.encode("latin-1").decode(errors="replace") for text in said.values())
            outcome = {None: _CANCELLED, 0: "success"}.get(news["status"], "error")
            facts = {"hook_event": event["hook_event_name"], "tool_name": event.get("tool_name"), "outcome": outcome}
            said_by_it = {"stdout": stdout, "stderr": stderr, "output": stdout + stderr}
            self._on_hook(facts | said_by_it | {"exit_code": news["status"]})
        writer.write(_line(news))

    def _inside(self, order: Json) -> Json:
        words = [word.replace(*self._config) for word in order["words"]]
        variables = {name: value.replace(*self._config) for name, value in order["env"].items() if name in _PASSED_ON}
        if order["kind"] == "git":
            return order | {"argv": ["git", *words], "env": {}}
        shell = [self._shell, "-c", self._preamble + words[0]]
        argv = shell if order["kind"] == "shell" else ["/bin/sh", "-c", *words]
        return order | {
            "argv": argv,
            "env": self._variables | variables,
            "input": order["input"].replace(*self._config),
        }


def _line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _hook_input(given: str) -> Json | None:
    """None for a command that is no hook, such as that of the status line."""
    with suppress(ValueError, AttributeError):
        if (event := json.loads(given)).get("hook_event_name"):
            return dict(event)
    return None
