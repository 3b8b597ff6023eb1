"""Answers WebFetch and WebSearch from the case's stand-ins.

Claude Code runs these two itself, outside the sandbox, and no hook can give a call a result. So each call is refused,
and the reason that the model gets is the stand-in's answer.
"""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import NamedTuple

from yarl import URL

from harness.model.wire import Json

WEB_TOOLS = ("WebFetch", "WebSearch")
MAX_CHARACTERS = 100_000
"""Of a page. Claude Code reads no more of one."""
_MAX_REDIRECTS = 10
_TIMEOUT_SECONDS = 60


class WebResult(NamedTuple):
    text: str
    failed: bool = False

    @property
    def reason(self) -> str:
        """Claude Code words it as a hook's error, which the model mustn't take for a ban."""
        return f"This is no refusal. The call {'failed' if self.failed else 'ran, and gave this'}:\n\n{self.text}"


def call_web_tool(gateway: Path, tool: str, arguments: Json) -> WebResult:
    """Asks the gateway what an unattended Claude Code would, so that gaps and the canary are noted alike."""
    try:
        return _fetch(gateway, URL(arguments["url"])) if tool == "WebFetch" else _search(gateway, arguments)
    except (OSError, HTTPException, ValueError):
        return WebResult("The host gave no answer.", failed=True)


def _fetch(gateway: Path, url: URL) -> WebResult:
    url = url.with_scheme("https")  # as Claude Code does
    for _ in range(_MAX_REDIRECTS):
        reply, body = _request(gateway, "GET", str(url.with_fragment(None)))
        if reply.status >= 400:
            return WebResult(f"The server answered with HTTP {reply.status} {reply.reason}.", failed=True)
        if reply.status < 300 or "Location" not in reply.headers:
            return WebResult(body.decode(errors="replace")[:MAX_CHARACTERS])
        earlier, url = url, url.join(URL(reply.headers["Location"]))
        if str(url.host).removeprefix("www.") != str(earlier.host).removeprefix("www."):
            return WebResult(f"The page redirects to another host. Fetch this URL to go on: {url}")
    return WebResult("There were too many redirects.", failed=True)


def _search(gateway: Path, arguments: Json) -> WebResult:
    tool = {"type": "web_search"} | {key: arguments.get(key) for key in ("allowed_domains", "blocked_domains")}
    request = {"model": "", "tools": [tool], "messages": [{"role": "user", "content": arguments["query"]}]}
    reply, body = _request(gateway, "POST", "/v1/messages", json.dumps(request))
    if reply.status != 200:
        return WebResult(json.loads(body)["error"]["message"], failed=True)
    _, results, *summary = json.loads(body)["content"]
    links = (f"- [{result['title']}]({result['url']})" for result in results["content"])
    return WebResult("\n".join([f"Results for {arguments['query']}:", *links, *(block["text"] for block in summary)]))


def _request(gateway: Path, method: str, target: str, body: str | None = None) -> tuple[HTTPResponse, bytes]:
    """With a whole URL as its target, the gateway takes it for a request to its proxy."""
    with closing(HTTPConnection("gateway")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(_TIMEOUT_SECONDS)
        connection.sock.connect(str(gateway))
        connection.request(method, target, body)
        return (reply := connection.getresponse()), reply.read()
