"""Starts and ends a person's own Claude Code."""

import asyncio
import json
import os
import subprocess
import termios
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from harness.record.runtimes import Start
from harness.record.runtimes.attended import Setup
from harness.record.runtimes.attended.confinement import (
    CONTAINED,
    NO_UPDATES,
    pinned_settings,
)

_POLL_SECONDS = 0.03
_PROMPTING = ("default", "acceptEdits")
_LEAVING_SECONDS = 10
# Its input closes when we die, even by SIGKILL.
_WATCHDOG = 'read _ || kill "$0"'


def options_for(setup: Setup, start: Start, relays: Path, session_id: str) -> list[str]:
    settings = relays / "settings.json"
    settings.write_text(json.dumps(pinned_settings(setup, relays, has_shell_lines=start.has_shell_lines)))
    # An option that takes a list needs its `=`, or it would take the prompt too.
    options = [f"--session-id={session_id}", f"--model={start.model}", f"--settings={settings}"]
    options += [
        "--setting-sources=project",
        "--strict-mcp-config",
        "--no-chrome",
        f"--permission-mode={start.mode}",
    ]
    options += [f"--plugin-dir={folder}" for folder in start.plugins]
    options += [f"--agent={start.agent}"] * bool(start.agent)
    options += [f"--add-dir={setup.world.home}"] * (setup.world.home / ".claude").is_dir()
    # To name Glob or Grep would switch them on. In the other modes, an approval would change what the run may do.
    approved = ",".join(tool for tool in CONTAINED if tool not in ("Glob", "Grep"))
    return options + [f"--allowedTools={approved}"] * (setup.isolates and start.mode in _PROMPTING)


@asynccontextmanager
async def mcp_servers(setup: Setup, start: Start) -> AsyncIterator[list[str]]:
    """Offers the stand-ins for MCP servers on loopback, and gives the option that names them."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)
        sink.close()

    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            answers, requests = await asyncio.open_unix_connection(setup.gateway)
            await asyncio.gather(pump(reader, requests), pump(answers, writer))

    if not start.servers:
        yield []
        return
    server = await asyncio.start_server(forward, "127.0.0.1", 0)
    host = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    servers = {name: {"type": "http", "url": host + path} for name, path in start.servers.items()}
    try:
        yield [f"--mcp-config={json.dumps({'mcpServers': servers})}"]
    finally:
        server.close()


@asynccontextmanager
async def running(
    setup: Setup, options: list[str], prompt: str, relays: Path
) -> AsyncIterator["subprocess.Popen[bytes]"]:
    """Runs it with the person's own environment and terminal. However we end, it ends too."""
    terminal = setup.terminal
    path = os.pathsep.join([str(relays / "bin"), *os.get_exec_path()])
    async with AsyncExitStack() as cleanup:
        with suppress(termios.error):
            cleanup.callback(_restore, terminal or 0, termios.tcgetattr(terminal or 0))
        claude = subprocess.Popen(
            [setup.claude, *options, "--", prompt],
            cwd=setup.world.repo,
            env=os.environ | NO_UPDATES | {"PATH": path, "PWD": str(setup.world.repo)},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
        )
        command = ["/bin/sh", "-c", _WATCHDOG, str(claude.pid)]
        watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        cleanup.callback(watchdog.communicate, b"\n")
        cleanup.callback(claude.wait)
        cleanup.callback(claude.kill)
        try:
            yield claude
        finally:
            claude.terminate()
            deadline = time.monotonic() + _LEAVING_SECONDS
            while claude.poll() is None and time.monotonic() < deadline:
                await asyncio.sleep(_POLL_SECONDS)


def _restore(terminal: int, modes: list[object]) -> None:
    """A Claude Code that crashed leaves the terminal raw."""
    with suppress(termios.error):
        termios.tcsetattr(terminal, termios.TCSANOW, modes)  # type: ignore[arg-type]
