"""An MCP server is declared in a shape that Claude Code refuses, so it is dropped.

A server with a `url` needs a `type`, such as `http`. One with a `command` has only the program there, and the rest in a
list of `args`. The values of `env` and `headers` are text. In a project's .mcp.json, the servers stand inside
`mcpServers`.

Before:

    {"mcpServers": {"notes": {"url": "https://notes.example.com/mcp"}}}

After:

    {"mcpServers": {"notes": {"type": "http", "url": "https://notes.example.com/mcp"}}}
"""

from harness.lint.rule import Problems, Severity, Subject, about
from harness.lint.wiring._launches import is_command_line
from harness.lint.wiring._shapes import OBJECT, TEXT, TEXT_MAP, TEXTS, misfits, misshapen, unknown_choice
from harness.toolkit.wiring import Declared

SEVERITY = Severity.ERROR

_REMOTE = ("http", "streamable-http", "sse", "ws")
_WRAP = 'Put the servers inside {"mcpServers": {…}}.'


def check(subject: Subject) -> Problems:
    for file, scope in subject.wiring.server_files:
        if file["mcpServers"].exists:
            yield from misfits(file, {"mcpServers": OBJECT}, "None of these servers loads.")
        elif not scope.plugin and (stray := next((key for key in file.members() if key.members()), None)):
            yield about(stray, f"`{stray.name}` stands outside `mcpServers`, so it doesn't load.", _WRAP)
    for server, _ in subject.wiring.servers:
        is_inline = server.document.path.endswith("/plugin.json")
        effect = "The whole plugin fails to load." if is_inline else f"The server `{server.name}` doesn't load."
        if isinstance(server.value, dict):
            yield from _server(server, effect)
        elif server.parent and server.parent.parent:
            yield misshapen(server, OBJECT, effect)


def _server(server: Declared, effect: str) -> Problems:
    kind = server["type"].text
    yield from unknown_choice(server["type"], ("stdio", *_REMOTE), effect)
    if kind in _REMOTE:
        yield from misfits(server, {"url": TEXT, "headers": TEXT_MAP}, effect, required=("url",))
    elif not kind and server["url"].exists and not server["command"].exists:
        yield about(server, f"A server with a `url` needs a `type`. {effect}", 'Add `"type": "http"`.')
    elif server.name == "servers" and not server["command"].exists:
        yield about(server, "Claude Code doesn't read `servers`, so none of these loads.", _WRAP)
    elif kind in ("", "stdio"):
        yield from misfits(server, {"command": TEXT, "args": TEXTS, "env": TEXT_MAP}, effect, required=("command",))
        if is_command_line(server["command"].text):
            message = f"No shell reads `command`, and no program has this name, so `{server.name}` doesn't start."
            yield about(server["command"], message, "Keep only the program in `command`, and move the rest to `args`.")
