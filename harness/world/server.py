"""The one socket that leads out of a run. The gateway, the control server and each stand-in have routes on it."""

import asyncio
import socket
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import cast

from aiohttp import web

MAX_REQUEST_BYTES = 32 * 2**20  # the Messages API's own limit
_LONGEST_HEAD = 2**16


class Front(asyncio.Protocol):
    """Holds a connection's first bytes until it is known whom they are for."""

    def __init__(self, on_head: Callable[[asyncio.Transport, bytes], None] | None = None) -> None:
        self._on_head, self.head = on_head, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.head += data
        if self._on_head and (b"\r\n\r\n" in self.head or len(self.head) > _LONGEST_HEAD):
            self._on_head(self._transport, self.head)


def hand_over(transport: asyncio.Transport, protocol: asyncio.Protocol, head: bytes) -> None:
    transport.set_protocol(protocol)
    protocol.connection_made(transport)
    if head:
        protocol.data_received(head)


@contextmanager
def listening(folder: Path) -> Iterator[tuple[socket.socket, Path]]:
    """A socket's path can have about 100 bytes, which a deep temporary folder would exceed."""
    is_short = len(bytes(folder)) < 80
    with (
        tempfile.TemporaryDirectory(dir=folder if is_short else "/tmp") as short,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"{short}/gate")
        yield listener, Path(short, "gate")


@asynccontextmanager
async def serving(
    listener: socket.socket, routes: Iterable[web.RouteDef], proxy: "Proxy"
) -> AsyncIterator[None]:
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()

    def direct(transport: asyncio.Transport, head: bytes) -> None:
        if not proxy.takes(transport, head) and runner.server:
            hand_over(transport, runner.server(), head)

    server = await asyncio.get_running_loop().create_server(lambda: Front(direct), sock=listener)
    try:
        yield
    finally:
        server.close()
        await proxy.close()
        await runner.cleanup()
