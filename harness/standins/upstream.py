"""Passes a read on to a real host, if the run may reach it."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import gaierror

import aiohttp
from aiohttp import web
from aiohttp.abc import AbstractResolver, ResolveResult

from harness.model.environment import proxy_for, tls_context
from harness.spec.patterns import Hosts
from harness.standins.proxy import Visit

Address = IPv4Address | IPv6Address
_HOLDING_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"), ip_network("::/96"))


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


def _address(text: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(text)
    return None


def _is_public(text: str) -> bool:
    address = _address(text)
    if isinstance(address, IPv6Address):
        is_holder = any(address in network for network in _HOLDING_IPV4)
        address = IPv4Address(address.packed[-4:]) if is_holder else address.sixtofour or address
    if address is None or address.is_multicast or (isinstance(address, IPv6Address) and address.is_site_local):
        return False
    return address.is_global and not _is_own(address)


def _is_own(address: Address) -> bool:
    """A machine's own address can be a public one. Only such an address can be bound, which sends nothing."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((str(address), 0))
        return True
    return False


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
