"""Passes a read on to a real host. A redirect goes back to the run, whose next request is checked like any other."""

from collections.abc import Mapping
from contextlib import suppress
from socket import gaierror

import aiohttp
from aiohttp import web

from harness.record.models.network import proxy_for, tls_context
from harness.record.outside.web.hosts import PrivateAddress, PublicResolver
from harness.record.outside.web.visits import Visit
from harness.spec.patterns import Hosts

_NOT_PASSED_ON = frozenset(
    (
        *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
        *("proxy-authorization", "proxy-authenticate", "proxy-connection"),
        *("x-http-method-override", "x-http-method", "x-method-override"),
    )
)
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=120)


class Upstream:
    def __init__(self, hosts: Hosts) -> None:
        self._resolver = PublicResolver(aiohttp.ThreadedResolver(), hosts)
        self._sessions: dict[str | None, aiohttp.ClientSession] = {}

    async def relay(self, visit: Visit, asker: web.BaseRequest) -> web.StreamResponse:
        """Raises PrivateAddress, or one of aiohttp's errors."""
        if proxy := proxy_for(str(visit.url)):
            await self._check_for_proxy(visit)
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

    async def _check_for_proxy(self, visit: Visit) -> None:
        """A company's proxy resolves the name itself, and may know names that this machine doesn't."""
        with suppress(gaierror):
            await self._resolver.resolve(visit.host, visit.url.port or 0)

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
