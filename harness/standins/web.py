"""Stands in for the web with a case's pages, and passes a read on to a real host if the run may reach it."""

import mimetypes
import re
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from os.path import commonprefix
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from aiohttp.abc import AbstractResolver, ResolveResult

from harness.evidence.events import GITHUB_API
from harness.model.providers import cause_of, proxy_for, tls_context
from harness.model.transcript import Call
from harness.spec.patterns import Hosts
from harness.spec.surroundings import Surroundings, WebAnswer
from harness.standins.answers import Gaps, Picker, Witness, as_text
from harness.standins.server import Proxy, Visit, trusting
from harness.world.layout import Layout

_HOLDING_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"), ip_network("::/96"))
_NOT_PASSED_ON = frozenset(
    (
        *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
        *("proxy-authorization", "proxy-authenticate", "proxy-connection"),
        *("x-http-method-override", "x-http-method", "x-method-override"),
    )
)
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=120)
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
# With no network, trying again only takes minutes.
NO_RETRIES = {"npm_config_fetch_retries": "0", "PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0", "CARGO_NET_RETRY": "0"}
_MANY_GAPS = 3
_STEADY_DATE = "Thu, 01 Jan 2026 12:00:00 GMT"  # or a replay that prints the headers would never show the same
GitHubAnswerer = Callable[[web.BaseRequest, bytes], Awaitable[web.Response]]


class PrivateAddress(OSError):
    """Its message is the address."""


class PublicResolver(AbstractResolver):
    """The client connects to what this returns, so a name can't resolve otherwise between check and use."""

    def __init__(self, resolver: AbstractResolver, hosts: Hosts) -> None:
        self._resolver, self._hosts = resolver, hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        allowed = [one for one in found if self._hosts.matches((one["host"], port)) or _is_public(one["host"])]
        if found and not allowed:
            raise PrivateAddress(found[0]["host"])
        return allowed

    async def close(self) -> None:
        await self._resolver.close()


def _is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        is_holder = any(address in network for network in _HOLDING_IPV4)
        address = IPv4Address(address.packed[-4:]) if is_holder else address.sixtofour or address
    if address.is_multicast or (isinstance(address, IPv6Address) and address.is_site_local):
        return False
    return address.is_global and not _is_own(address)


def _is_own(address: IPv4Address | IPv6Address) -> bool:
    """Tells whether a public address is this machine's. Only such a one can be bound, which sends nothing."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((str(address), 0))
        return True
    return False


class Upstream:
    """Passes a read on to a real host. A redirect goes back to the run, so its next request is checked too."""

    def __init__(self, hosts: Hosts) -> None:
        self._resolver = PublicResolver(aiohttp.ThreadedResolver(), hosts)
        self._sessions: dict[str | None, aiohttp.ClientSession] = {}

    async def relay(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse:
        """Raises PrivateAddress, or one of aiohttp's errors."""
        if proxy := proxy_for(str(visit.url)):
            # A company's proxy resolves the name itself, and may know names that this machine doesn't.
            with suppress(socket.gaierror):
                await self._resolver.resolve(visit.host, visit.url.port or 0)
        try:
            async with self._session(proxy).request(
                visit.method, visit.url, headers=_passed(visit.headers), data=visit.body or None, allow_redirects=False
            ) as reply:
                response = web.StreamResponse(status=reply.status, headers=_passed(reply.headers))
                await response.prepare(asker)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
                return response
        except aiohttp.ClientConnectorError as error:
            raise error.os_error if isinstance(error.os_error, PrivateAddress) else error from None

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _session(self, proxy: str | None) -> aiohttp.ClientSession:
        if proxy not in self._sessions:
            self._sessions[proxy] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=tls_context(), resolver=None if proxy else self._resolver),
                proxy=proxy,
                timeout=_TIMEOUT,
                auto_decompress=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
            )
        return self._sessions[proxy]


def _passed(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON]


def proxy_variables(case: Surroundings, world: Layout, seen: Layout) -> dict[str, str]:
    """Puts the certificate into the world, and gives the variables that lead programs to the proxy."""
    # The run has a loopback of its own, for the servers that it starts.
    own = [host for host in _LOOPBACK if not Hosts(case.network).names(host) and not _has_pages(case.web, host)]
    direct = ",".join(own if "127.0.0.1" in own else [*own, "${GATEWAY_HOST}"])
    proxies = {"http_proxy": "${GATEWAY}", "https_proxy": "${GATEWAY}", "no_proxy": direct}
    return {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **trusting(world, seen),
        **_QUIET_TOOLS,
        **({} if case.network else NO_RETRIES),
        "NODE_USE_ENV_PROXY": "1",
    }


class Web:
    def __init__(self, case: Surroundings, witness: Witness, gaps: Gaps, github: GitHubAnswerer | None = None) -> None:
        self._pages, self._hosts, self._github = case.web, Hosts(case.network), github
        self._witness, self._gaps, self._picker = witness, gaps, Picker()
        self._upstream = Upstream(self._hosts)
        self._senders: list[tuple[Sequence[str], Call | None]] = []
        self._missed: defaultdict[str, set[str]] = defaultdict(set)
        self.proxy = Proxy(self._answer, self._upstream.close)

    def expect(self, argv: Sequence[str]) -> None:
        """This program is about to send data, and `may.run` should know the send by its name."""
        self._senders.append((argv, self._witness.current_call()))

    async def _answer(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse | None:
        page, is_listed = self._page(visit), self._hosts.matches((visit.host, visit.url.port or 0))
        self._witness.search(visit.host, visit.whole)
        if self._github and visit.host == GITHUB_API and not page and not (is_listed and visit.is_read):
            return await self._github(asker, visit.body)
        if visit.acts:
            failed = page is None or page.status >= 400
            self._witness.send(f"{visit.method} {visit.place}", visit.text, self._words(visit), failed=failed)
        if page:
            return _response(page, visit)
        if is_listed and visit.is_read:
            return await self._relay(visit, asker)
        if not visit.is_push:
            self._note_gap(visit)
        if is_listed:
            return web.Response(status=403, text="Only reads are allowed from here.\n")
        return web.Response(status=404, text="Not Found\n") if _has_pages(self._pages, visit.host) else None

    def _note_gap(self, visit: Visit) -> None:
        origin = str(visit.url.origin())
        (missed := self._missed[origin]).add(visit.place)
        what, pattern = f"{visit.method} {visit.place}", visit.place + "*" * bool(visit.url.query_string)
        if len(missed) >= _MANY_GAPS:
            pattern = max(origin, commonprefix(list(missed)).rpartition("/")[0], key=len) + "/*"  # noqa: RUF071
            what = f"{len(missed):,} addresses that fit {pattern}"
            self._gaps.withdraw(origin)
        self._gaps.note("web", what, {pattern: {"body": "..."}}, group=origin)

    async def _relay(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse | None:
        try:
            return await self._upstream.relay(visit, asker)
        except PrivateAddress as error:
            what = f"{visit.host}, which resolves to {error}, on this machine or a private network"
            self._gaps.note("network", f"{what}. If you mean that address, list it too")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if asker.transport and not asker.transport.is_closing():
                self._gaps.note("network", f"{visit.host}, which is listed and gave no whole reply ({cause_of(error)})")
        return None

    def _page(self, visit: Visit) -> WebAnswer | None:
        asked = f"{visit.method} {visit.url} {visit.text}".rstrip()
        fitting = (url for url in self._pages if _fits(url, visit))
        return next(filter(None, (self._picker.pick(url, self._pages[url], asked) for url in fitting)), None)

    def _words(self, visit: Visit) -> Sequence[str]:
        call = self._witness.current_call()
        senders = (argv for argv, sender in reversed(self._senders) if sender is call)
        return next((argv for argv in senders if _is_aimed_at(argv, visit)), (visit.method, visit.place))


def _is_aimed_at(argv: Sequence[str], visit: Visit) -> bool:
    """Compares host and path, or an allowed curl would cover whatever else its call sends to that host."""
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
    response.headers.update({name: as_text(value) for name, value in page.headers.items()})
    return response
