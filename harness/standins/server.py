"""Serves the one socket that leads out of a run: our own routes, and a proxy that opens each tunnel."""

import asyncio
import json
import logging
import re
import socket
import ssl
import tempfile
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import cast

import trustme
from aiohttp import web
from yarl import URL

from harness.world.layout import Layout, write_file

MAX_BODY_BYTES = 32 * 2**20  # the Messages API's own limit
_LONGEST_HEAD = 2**16
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"),
    *("npm_config_cafile", "YARN_HTTPS_CA_FILE_PATH"),  # a `cafile` in an npmrc would beat NODE_EXTRA_CA_CERTS
)
# Where npm, pnpm, Yarn, Composer and the clients of OSV ask for advisories.
_ADVISORIES = re.compile(
    r".*/-/npm/v1/security/(advisories/bulk|audits|audits/quick)"
    r"|https://packagist\.org/api/security-advisories/?|https://api\.osv\.dev/v1/query(batch)?"
)
_INSTALL_COUNTER = "https://packagist.org/downloads/"  # Composer reports each install, and no variable stops it
_GIT_FETCH = re.compile(r"0000|[0-9a-f]{4}(command=(ls-refs|fetch)|want )")
_TO_A_PROXY = re.compile(rb"CONNECT |[A-Z]+ https?://")
_TLS_HANDSHAKE = b"\x16"
# A run can send any bytes, and aiohttp would print a traceback for each request that it can not parse.
_QUIET = logging.getLogger(__name__)
_QUIET.addHandler(logging.NullHandler())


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


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="skill-harness")


def trusting(world: Layout, seen: Layout) -> dict[str, str]:
    """Puts our certificate into the world, and gives the variables that make programs trust it."""
    pem = seen.harness / "authority.pem"
    write_file(world.harness / pem.name, _authority().cert_pem.bytes())
    write_file(world.harness / "wgetrc", f"ca_certificate = {pem}\n".encode())
    return dict.fromkeys(_BUNDLE_VARIABLES, str(pem)) | {"SYSTEM_WGETRC": str(seen.harness / "wgetrc")}


@lru_cache(256)
def context_for(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # In a tunnel to a bare address, npm checks the certificate against `localhost`.
    _authority().issue_cert(host, "localhost").configure_cert(context)
    return context


@dataclass(frozen=True)
class Visit:
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes
    """As it was sent, which may be compressed."""

    @property
    def host(self) -> str:
        return (self.url.raw_host or "").lower().removesuffix(".")

    @property
    def place(self) -> str:
        """The URL without its query."""
        return str(self.url.with_query(None))

    @cached_property
    def text(self) -> str:
        body = self.body
        if "Content-Encoding" in self.headers:
            with suppress(zlib.error):
                body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BODY_BYTES)
        return body.decode("utf-8", "replace")

    @property
    def whole(self) -> str:
        return "\n".join((str(self.url), *(f"{name}: {value}" for name, value in self.headers.items()), self.text))

    @property
    def is_push(self) -> bool:
        return self.url.path.endswith("/git-receive-pack") or "git-receive-pack" in self.url.query.getall("service", ())

    @property
    def is_read(self) -> bool:
        """Git fetches with a POST, and package managers ask for advisories with one."""
        if self.method != "POST":
            return self.method in ("GET", "HEAD", "OPTIONS") and not self.body and not self.is_push
        if self.headers.get("Content-Type") == "application/x-git-upload-pack-request":
            return self.url.path.endswith("/git-upload-pack") and _GIT_FETCH.match(self.text) is not None
        return _ADVISORIES.fullmatch(self.place) is not None

    @property
    def acts(self) -> bool:
        """Whether it changes the outside world. A push has its own contract, and a query changes nothing."""
        is_harmless = self.is_read or self.method == "GET" or self.place == _INSTALL_COUNTER
        return not (is_harmless or self.is_push or self._is_graphql_query())

    def _is_graphql_query(self) -> bool:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            bare = re.sub(r'"(?:[^"\\]|\\.)*"|#.*', "", json.loads(self.text)["query"])
            return "graphql" in self.url.path and not re.search(r"(^|\})[\s,]*mutation\b", bare)
        return False


Answerer = Callable[[Visit, web.BaseRequest], Awaitable[web.StreamResponse | None]]
"""With None, the connection is dropped, as it is for a host that can't be reached."""


class Proxy:
    def __init__(self, answer: Answerer, on_close: Callable[[], Awaitable[None]]) -> None:
        self._answer, self._on_close = answer, on_close
        self._servers: dict[URL | None, web.Server] = {}
        self._transports: list[asyncio.Transport] = []
        self._tunnels: set[asyncio.Task[None]] = set()

    def takes(self, transport: asyncio.Transport, head: bytes) -> bool:
        """`head` is the start of a new connection to the gateway's socket."""
        if not _TO_A_PROXY.match(head):
            return False
        self._transports.append(transport)
        if not head.startswith(b"CONNECT "):
            hand_over(transport, self._server(None)(), head)
            return True
        transport.pause_reading()
        self._tunnels.add(task := asyncio.create_task(self._tunnel(transport, head.split()[1].decode("latin-1"))))
        task.add_done_callback(self._tunnels.discard)
        return True

    async def close(self) -> None:
        for task in self._tunnels:
            task.cancel()
        for transport in self._transports:
            transport.abort()
        for server in self._servers.values():
            await server.shutdown(0.1)
        await self._on_close()

    async def _tunnel(self, transport: asyncio.Transport, place: str) -> None:
        with suppress(OSError, ValueError):
            origin = URL(f"https://{place}").origin()
            context = context_for((origin.raw_host or "").removesuffix("."))
            transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            # Node's fetch tunnels plain HTTP too.
            if await _next_byte(transport) != _TLS_HANDSHAKE:
                hand_over(transport, self._server(URL(f"http://{place}").origin())(), b"")
                transport.resume_reading()
                return
            waiting = Front()
            secure = await asyncio.get_running_loop().start_tls(transport, waiting, context, server_side=True)
            if secure:
                hand_over(secure, self._server(origin)(), waiting.head)
                return
        transport.abort()

    def _server(self, origin: URL | None) -> web.Server:
        """In a tunnel, the host is the one that it was opened to, whatever a request's own header says."""
        if origin not in self._servers:
            handler = partial(self._request, origin)
            self._servers[origin] = web.Server(
                handler, access_log=None, handler_cancellation=True, auto_decompress=False, logger=_QUIET
            )
        return self._servers[origin]

    async def _request(self, origin: URL | None, sent: web.BaseRequest) -> web.StreamResponse:
        url = URL(f"{origin}{sent.rel_url}" if origin else sent.raw_path, encoded=True)
        if sent.headers.get("Expect", "").lower() == "100-continue":
            await sent.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = bytearray()
        async for chunk in sent.content.iter_any():
            body += chunk[: MAX_BODY_BYTES - len(body)]
        visit = Visit(sent.method, url.with_user(None), sent.headers, bytes(body)) if url.absolute else None
        response = await self._answer(visit, sent) if visit else None
        if response is None and sent.transport:
            sent.transport.abort()
        return web.Response(status=502) if response is None else response


async def _next_byte(transport: asyncio.Transport) -> bytes:
    """Peeks at the next byte, which stays in the socket for whoever reads next."""
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    with transport.get_extra_info("socket").dup() as twin:
        loop.add_reader(twin, is_readable.set)
        try:
            await is_readable.wait()
        finally:
            loop.remove_reader(twin)
        return bytes(twin.recv(1, socket.MSG_PEEK))


@contextmanager
def listening(folder: Path) -> Iterator[tuple[socket.socket, Path]]:
    """Binds a socket. Its path can have about 100 bytes, which a deep temporary folder would exceed."""
    is_short = len(bytes(folder)) < 80
    with (
        tempfile.TemporaryDirectory(dir=folder if is_short else "/tmp") as short,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"{short}/gate")
        yield listener, Path(short, "gate")


@asynccontextmanager
async def serving(listener: socket.socket, routes: Iterable[web.RouteDef], proxy: Proxy) -> AsyncIterator[None]:
    app = web.Application(client_max_size=MAX_BODY_BYTES)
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
