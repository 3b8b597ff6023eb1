"""Which hosts and addresses a run may really reach."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult

from harness.spec.patterns import Hosts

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
