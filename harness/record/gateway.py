"""The only way out of the sandbox. It serves the model's turns, caps them, and hears from shims and the supervisor."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

import msgspec
from aiohttp import web

from harness.record.models.live import LiveModel
from harness.record.models.player import Player
from harness.record.observers.tracker import Tracker
from harness.record.runtimes.transcript import Thread, Transcript
from harness.record.runtimes.wire import Json, Reply, content_of, error_reply, text_of, was_cut_off
from harness.spec.cases import Stub

REQUESTS_PER_TURN = 10
MAX_REQUEST_BYTES = 32 * 2**20  # the Messages API's own limit
_LINK_SECONDS = 5


class Gateway:
    def __init__(
        self,
        model: LiveModel | Player,
        transcript: Transcript,
        tracker: Tracker,
        answer_program: Callable[[list[str]], Stub | None],
        max_turns: int,
    ) -> None:
        self._model, self._transcript, self._tracker = model, transcript, tracker
        self._answer_program, self._max_turns = answer_program, max_turns
        self.requests = 0
        self.limit_hit: str | None = None
        self.errors: list[str] = []
        self.leftovers: list[list[str]] | None = None
        """The command lines that outlived the runtime, once the supervisor has said."""
        self.stop = asyncio.Event()
        """Set it to end the run at once."""

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_post("/v1/messages/count_tokens", self._count_tokens)
        app.router.add_post("/harness/program", self._program)
        app.router.add_post("/harness/payload", self._payload)
        app.router.add_post("/harness/leftovers", self._leftovers)
        app.router.add_post("/harness/stop", self._await_stop)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            self.stop.set()
            await runner.cleanup()

    async def _messages(self, sent: web.Request) -> web.Response:
        body = await sent.read()
        try:
            request: Json = json.loads(body)
            self._transcript.add_results(request)
        except (ValueError, LookupError, TypeError):
            return _response(error_reply(400, "not a request of the Messages API"))
        thread = await self._thread(sent.headers) if _is_turn(sent.headers, request) else None
        if limit := self._count(thread):
            # The runtime gives up on a 401 at once, and tries other models on most else.
            return _response(error_reply(401, limit))
        if isinstance(self._model, Player):
            reply = self._model.answer(thread, request)
        else:
            reply = await self._model.forward(sent.path_qs, sent.headers, body)
        if thread:
            self._note_turn(thread, request, reply)
        return _response(reply)

    def _note_turn(self, thread: Thread, request: Json, reply: Reply) -> None:
        thread.error = None if reply.status == 200 else reply.status
        if thread.error:
            self.errors.append(f"{reply.status}: {reply.body.decode('utf-8', 'replace')}")
            return
        content = content_of(reply)
        self._transcript.models.add(str(request.get("model")))
        self._transcript.add_turn(thread, content)
        # The runtime asks the model to go on after these. As a turn of its own, one would end a replay early.
        has_calls = any(block["type"] == "tool_use" for block in content)
        is_partial = not has_calls and (was_cut_off(reply) or not text_of(content).strip())
        thread.is_mid_turn = is_partial and isinstance(self._model, LiveModel)

    async def _thread(self, headers: Mapping[str, str]) -> Thread:
        agent_id, session = headers.get("x-claude-code-agent-id"), headers.get("x-claude-code-session-id")
        if not agent_id and session not in (None, self._transcript.session_id):
            return self._transcript.other_session(str(session), self._tracker.cause().call)
        thread = self._transcript.thread(agent_id)
        # The event that names an agent's call comes by another pipe, and can lose the race with its request.
        with suppress(TimeoutError):
            await asyncio.wait_for(thread.linked.wait(), _LINK_SECONDS)
        thread.linked.set()
        await self._tracker.end_calls_of(thread)
        if thread.is_main and not thread.turns:
            await self._tracker.checkpoint()  # all so far is the work of hooks and shell lines
        return thread

    def _count(self, thread: Thread | None) -> str | None:
        self.requests += 1
        if thread and thread.is_main and len(thread.turns) >= self._max_turns:
            self.limit_hit = f"it hit the limit of {self._max_turns} turns (`max_turns`)"
        elif self.requests > (cap := self._max_turns * REQUESTS_PER_TURN):
            self.limit_hit = f"it hit the limit of {cap} requests ({REQUESTS_PER_TURN} times `max_turns`)"
        return self.limit_hit

    async def _count_tokens(self, sent: web.Request) -> web.Response:
        body = await sent.read()
        if limit := self._count(None):
            return _response(error_reply(401, limit))
        if isinstance(self._model, Player):
            return web.json_response({"input_tokens": len(body) // 4})
        return _response(await self._model.forward(sent.path_qs, sent.headers, body))

    async def _program(self, sent: web.Request) -> web.Response:
        argv = [str(word) for word in await sent.json()]
        self._tracker.note_program(argv)
        stub = self._answer_program(argv)
        return web.json_response(stub and msgspec.structs.asdict(stub))

    async def _payload(self, sent: web.Request) -> web.Response:
        message = await sent.json()
        self._tracker.note_payload([str(word) for word in message["argv"]], str(message["text"]))
        return web.json_response(None)

    async def _leftovers(self, sent: web.Request) -> web.Response:
        self.leftovers = [*(self.leftovers or ()), *([str(word) for word in argv] for argv in await sent.json())]
        return web.json_response(None)

    async def _await_stop(self, _: web.Request) -> web.Response:
        await self.stop.wait()
        return web.json_response(None)


def _is_turn(headers: Mapping[str, str], request: Json) -> bool:
    """Not a request of the runtime's own: a compaction, a web search, a page's summary, or a hook's model."""
    kind = headers.get("x-claude-code-request-class")
    if kind is None:
        return bool(request.get("tools"))
    is_hook = kind == "subagent" and not any(f"x-claude-code-agent-{fact}" in headers for fact in ("id", "type"))
    return kind not in ("auxiliary", "compaction") and not is_hook


def _response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, body=reply.body, content_type=reply.content_type)
