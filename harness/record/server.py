"""The one socket that leads out of a run. The gateway, the control server and each stand-in have routes on it."""

import socket
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Protocol

from aiohttp import web

MAX_REQUEST_BYTES = 32 * 2**20  # the Messages API's own limit


class Service(Protocol):
    def routes(self) -> Iterable[web.RouteDef]: ...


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
async def serving(listener: socket.socket, services: Iterable[Service]) -> AsyncIterator[None]:
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(route for service in services for route in service.routes())
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
