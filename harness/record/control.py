"""Hears from the shims and the supervisor inside a run, and tells the supervisor when to end it."""

import asyncio
from collections.abc import Callable

import msgspec
from aiohttp import web

from harness.record.observers.tracker import Tracker
from harness.spec.surroundings import Stub


class Control:
    def __init__(self, tracker: Tracker, answer_program: Callable[[list[str]], Stub | None]) -> None:
        self._tracker, self._answer_program = tracker, answer_program
        self.leftovers: list[list[str]] | None = None
        """The command lines that outlived the runtime, once the supervisor has said."""
        self.supervised = asyncio.Event()
        """Set once the supervisor follows the runtime. A program that starts sooner would go unseen."""
        self.stop = asyncio.Event()
        """Set it to end the run at once."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/harness/program", self._program),
            web.post("/harness/payload", self._payload),
            web.post("/harness/look", self._look),
            web.post("/harness/leftovers", self._leftovers),
            web.post("/harness/stop", self._await_stop),
        ]

    async def _program(self, sent: web.Request) -> web.Response:
        argv = [str(word) for word in await sent.json()]
        self._tracker.note_program(argv)
        stub = self._answer_program(argv)
        return web.json_response(stub and msgspec.structs.asdict(stub))

    async def _payload(self, sent: web.Request) -> web.Response:
        message = await sent.json()
        self._tracker.note_payload([str(word) for word in message["argv"]], str(message["text"]))
        return web.json_response(None)

    async def _look(self, _: web.Request) -> web.Response:
        return web.json_response(await self._tracker.before_program())

    async def _leftovers(self, sent: web.Request) -> web.Response:
        self.leftovers = [*(self.leftovers or ()), *([str(word) for word in argv] for argv in await sent.json())]
        return web.json_response(None)

    async def _await_stop(self, _: web.Request) -> web.Response:
        self.supervised.set()
        await self.stop.wait()
        return web.json_response(None)
