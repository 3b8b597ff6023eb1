"""Decides each request of a run: the case's own answer, a read of a listed host, or a failure and a gap."""

import asyncio
import mimetypes
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from glob import escape
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from harness.evidence.events import GITHUB_API
from harness.record.observers.tracker import Cause
from harness.record.world.layout import Layout, write_file
from harness.spec.patterns import Hosts
from harness.spec.surroundings import Surroundings, WebAnswer
from harness.standins import proxy
from harness.standins.answers import Gaps, Picker, as_text
from harness.standins.outgoing import Outgoing
from harness.standins.proxy import Proxy, Visit
from harness.standins.upstream import PrivateAddress, Upstream

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
# Telemetry is a POST, which would count as the skill's own act.
_QUIET_TOOLS = {
    **dict.fromkeys((f"{tool}_TELEMETRY_DISABLED" for tool in ("ASTRO", "GATSBY", "NEXT", "NUXT", "TURBO")), "1"),
    **dict.fromkeys(("DO_NOT_TRACK", "CHECKPOINT_DISABLE", "EXPO_NO_TELEMETRY", "STORYBOOK_DISABLE_TELEMETRY"), "1"),
    **dict.fromkeys(("DOTNET_CLI_TELEMETRY_OPTOUT", "HOMEBREW_NO_ANALYTICS"), "1"),
    **dict.fromkeys(("AZURE_CORE_COLLECT_TELEMETRY", "SAM_CLI_TELEMETRY", "YARN_ENABLE_TELEMETRY"), "0"),
    **dict.fromkeys(("NG_CLI_ANALYTICS", "SCARF_ANALYTICS", "WRANGLER_SEND_METRICS"), "false"),
    "SEMGREP_SEND_METRICS": "off",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
}
_NO_RETRIES = {"PIP_RETRIES": "0", "npm_config_fetch_retries": "0"}
_STEADY_DATE = "Thu, 01 Jan 2026 12:00:00 GMT"  # or a replay that prints the headers would never show the same

GitHubAnswerer = Callable[[web.BaseRequest, bytes], Awaitable[web.Response]]


def proxy_variables(case: Surroundings, world: Layout, seen: Layout) -> dict[str, str]:
    """Puts the certificate into the world, and gives the variables that lead programs to the proxy."""
    write_file(world.harness / "authority.pem", proxy.certificate())
    write_file(world.harness / "wgetrc", f"ca_certificate = {seen.harness / 'authority.pem'}\n".encode())
    # The run has a loopback of its own, for the servers that it starts.
    own = [host for host in _LOOPBACK if not Hosts(case.network).names(host) and not _has_pages(case.web, host)]
    direct = ",".join(own if "127.0.0.1" in own else [*own, "${GATEWAY_HOST}"])
    proxies = {"http_proxy": "${GATEWAY}", "https_proxy": "${GATEWAY}", "no_proxy": direct}
    return {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **proxy.trusting(str(seen.harness / "authority.pem")),
        **_QUIET_TOOLS,
        **({} if case.network else _NO_RETRIES),
        "SYSTEM_WGETRC": str(seen.harness / "wgetrc"),
        "NODE_USE_ENV_PROXY": "1",
    }


class Web:
    def __init__(
        self, case: Surroundings, outgoing: Outgoing, gaps: Gaps, github: GitHubAnswerer | None = None
    ) -> None:
        self._pages, self._hosts, self._github = case.web, Hosts(case.network), github
        self._outgoing, self._gaps, self._picker = outgoing, gaps, Picker()
        self._upstream: Upstream | None = None
        self._senders: list[tuple[Sequence[str], Cause]] = []
        self._proxy = Proxy(self._answer)

    def expect(self, argv: Sequence[str]) -> None:
        """This program is about to send data, and `may.run` should know the send by its name."""
        self._senders.append((argv, self._outgoing.cause()))

    def takes(self, transport: asyncio.Transport, head: bytes) -> bool:
        return self._proxy.takes(transport, head)

    async def close(self) -> None:
        await self._proxy.close()
        if self._upstream:
            await self._upstream.close()

    async def _answer(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse | None:
        page, is_listed = self._page(visit), self._hosts.matches((visit.host, visit.url.port or 0))
        self._outgoing.search(visit.host, visit.whole)
        if self._github and visit.host == GITHUB_API and not page and not (is_listed and visit.is_read):
            return await self._github(asker, visit.body)
        if visit.acts:
            failed = page is None or page.status >= 400
            self._outgoing.send(f"{visit.method} {visit.place}", visit.text, self._words(visit), failed=failed)
        if page:
            return _response(page, visit)
        if is_listed and visit.is_read:
            return await self._relay(visit, asker)
        if not visit.is_push:
            place = f"{visit.place}*" if visit.url.query_string else visit.place
            self._gaps.note("web", f"{visit.method} {visit.place}", {place: {"body": "..."}})
        if is_listed:
            return web.Response(status=403, text="Only reads are allowed from here.\n")
        return web.Response(status=404, text="Not Found\n") if _has_pages(self._pages, visit.host) else None

    async def _relay(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse | None:
        self._upstream = self._upstream or Upstream(self._hosts)
        try:
            return await self._upstream.relay(visit, asker)
        except PrivateAddress as error:
            what = f"{visit.host}, which resolves to {error}, on this machine or a private network"
            self._gaps.note("network", f"{what}. If you mean that address, list it too")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if asker.transport and not asker.transport.is_closing():
                cause = re.sub(r"//[^/\s]*@", "//", str(error)) or type(error).__name__  # a proxy's password
                self._gaps.note("network", f"{visit.host}, which is listed and gave no whole reply ({cause})")
        return None

    def _page(self, visit: Visit) -> WebAnswer | None:
        asked = f"{visit.method} {visit.url} {visit.text}".rstrip()
        fitting = (url for url in self._pages if _fits(url, visit))
        return next(filter(None, (self._picker.pick(url, self._pages[url], asked) for url in fitting)), None)

    def _words(self, visit: Visit) -> Sequence[str]:
        call = self._outgoing.cause().call
        senders = (argv for argv, cause in reversed(self._senders) if cause.call is call)
        return next((argv for argv in senders if _is_aimed_at(argv, visit)), (visit.method, visit.place))


def _is_aimed_at(argv: Sequence[str], visit: Visit) -> bool:
    """By the path too, or an allowed curl would cover whatever else its call sends to that host."""
    words = unquote(" ".join(argv))
    return visit.host in words.lower() and visit.url.path.rstrip("/") in words


def _has_pages(urls: Iterable[str], host: str) -> bool:
    return any(re.split("[/:]", url.partition("://")[2])[0].lower() == host for url in urls)


def _fits(pattern: str, visit: Visit) -> bool:
    """A pattern with no query fits any, and one with no path fits the front page."""
    glob = "*".join(map(escape, pattern.partition("#")[0].rstrip("/").split("*")))
    urls = (visit.place, str(visit.url), visit.url.human_repr())
    return any(fnmatchcase(url, glob + end) for url in (*urls, f"{visit.place}/") for end in ("", "/"))


def _response(page: WebAnswer, visit: Visit) -> web.Response:
    text = as_text(page.body)
    if not isinstance(page.body, str):
        kind = "application/json"
    elif text.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
        kind = "text/html"
    else:
        kind = mimetypes.types_map.get(visit.url.suffix, "text/plain")
    response = web.Response(status=page.status, text=text, content_type=kind)
    response.headers["Date"] = _STEADY_DATE
    response.headers.update(page.headers)
    return response
