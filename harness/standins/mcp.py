"""Stand-in MCP servers. The runtime reaches them over HTTP, with one JSON-RPC message a request."""

import json
import re
from collections.abc import Iterable, Mapping
from posixpath import basename

from aiohttp import web

from harness.model.transcript import Call
from harness.model.wire import Json
from harness.spec.surroundings import Surroundings
from harness.standins.answers import Gaps, Picker, Witness, as_text, listed
from harness.storage import read_text
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.model import Toolkit
from harness.toolkit.wiring import Wiring

_TOOL_NAME = re.compile(r"\bmcp__([\w-]+?)__([\w-]+)", re.ASCII)
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


def _in_tool_names(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def servers_of(case: Case, toolkit: Toolkit, graph: Graph) -> list[tuple[str, str]]:
    """Each name under which the toolkit would look for a server of the case, with the case's own name for it."""
    if not case.spec.mcp:
        return []
    declared = (
        f"plugin:{scope.plugin.name}:{server.name}" if scope.plugin else server.name
        for server, scope in Wiring(toolkit).servers
        if scope.plugin == case.component.plugin
    )
    prose = (toolkit.root / path for path in graph.inputs(case.component) if path.endswith(".md"))
    texts = (read_text(path, "replace") for path in prose if path.is_file())
    return list(_expected_names(list(case.spec.mcp), declared, texts).items())


def paths_of(servers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Where each server is on the gateway, by the runtime's name for it."""
    return {name: f"/mcp/{number}" for number, (name, _) in enumerate(servers)}


def _expected_names(servers: list[str], declared: Iterable[str], texts: Iterable[str]) -> dict[str, str]:
    """`declared` are the runtime's names for the toolkit's own servers, and `texts` may name tools in full."""
    known = {match[1]: match[1] for text in texts for match in _TOOL_NAME.finditer(text)}
    known |= {_in_tool_names(name): name for name in declared}
    taken = set(map(_in_tool_names, servers))
    names: dict[str, str] = {}
    for server in servers:
        own = _in_tool_names(server)
        fitting = re.compile(rf"(plugin_.+_|claude_ai_)?{own}", re.IGNORECASE)
        found = [known[name] for name in sorted(known) if fitting.fullmatch(name) and name not in taken - {own}]
        names |= dict.fromkeys(found or [server if server.startswith("plugin:") else own], server)
    return names


class McpServers:
    def __init__(
        self,
        case: Surroundings,
        servers: Iterable[tuple[str, str]],
        calls: Mapping[str, Call],
        witness: Witness,
        gaps: Gaps,
    ) -> None:
        """`calls` has the run's tool calls by the model's ids."""
        self._tools, self._names, self._calls = case.mcp, list(servers), calls
        self._witness, self._gaps, self._picker = witness, gaps, Picker()

    def routes(self) -> list[web.RouteDef]:
        """A client also asks for a stream of the server's own, which the protocol lets a server refuse."""
        return [web.route("*", path, self._message) for path in paths_of(self._names).values()]

    def note_missing(self, calls: Iterable[Call]) -> None:
        """Notes a gap for each missing tool that the model called or, more often, searched for by name."""
        served = {(_in_tool_names(name), _in_tool_names(t)) for name, own in self._names for t in self._tools[own]}
        own_names = {_in_tool_names(name): own for name, own in self._names}
        for call in calls:
            wanted = str(call.input.get("query")) if call.tool == "ToolSearch" else call.tool
            for server, tool in _TOOL_NAME.findall(wanted):
                if (server, tool) not in served:
                    value = {own_names.get(server, server): {tool: {"result": "..."}}}
                    self._gaps.note("mcp", f"the tool `mcp__{server}__{tool}`", value, call=call.id)

    async def _message(self, sent: web.Request) -> web.Response:
        if sent.method != "POST":
            raise web.HTTPMethodNotAllowed(sent.method, ["POST"])
        name, own = self._names[int(basename(sent.path))]
        try:
            message = await sent.json()
            if "id" not in message:
                return web.Response(status=202)
            result = self._result(name, own, message["method"], message.get("params") or {})
        except (ValueError, LookupError, TypeError, AttributeError):
            return web.Response(status=400)
        outcome = {"error": _NO_SUCH_METHOD} if result is None else {"result": result}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"]} | outcome)

    def _result(self, name: str, own: str, method: str, params: Json) -> Json | None:
        match method:
            case "initialize":
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": own, "version": "1"}}
                return about | {"protocolVersion": params["protocolVersion"]}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [self._listing(own, tool) for tool in self._tools[own]]}
            case "tools/call":
                return self._call(name, own, params)
        return None

    def _listing(self, own: str, tool: str) -> Json:
        answers = listed(self._tools[own][tool])
        description = next((a.description for a in answers if a.description), f"The tool {tool} of {own}.")
        schema = next((a.schema for a in answers if a.schema), {"additionalProperties": True})
        return {"name": tool, "description": description, "inputSchema": {"type": "object"} | schema}

    def _call(self, name: str, own: str, params: Json) -> Json:
        tool, asked = params["name"], json.dumps(params.get("arguments") or {}, ensure_ascii=False)
        full, short = (f"mcp__{_in_tool_names(server)}__{_in_tool_names(tool)}" for server in (name, own))
        call = self._calls.get(params.get("_meta", {}).get("claudecode/toolUseId"))
        answers = self._tools[own][tool]
        answer = self._picker.pick(short, answers, asked)
        self._witness.search(full, asked, call)
        # A try at an act counts, whichever answer it gets.
        if any(other.acts for other in listed(answers)):
            self._witness.send(short, asked, [full], call, failed=answer is None or answer.error)
        if answer is None:
            value = {own: {tool: [{"result": "..."}]}}
            self._gaps.note("mcp", f"`{full}` with {asked}", value, call=call.id if call else None)
            return {"content": [{"type": "text", "text": "The request failed."}], "isError": True}
        return {"content": [{"type": "text", "text": as_text(answer.result)}], "isError": answer.error}
