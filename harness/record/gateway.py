"""The proxy between the runtime and the model. It holds the turns to their caps, and notes each one and its request."""

import asyncio
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aiohttp import web

from harness.evidence.events import Compacted
from harness.model import wire
from harness.model.transcript import Thread, Transcript
from harness.model.wire import Json, Reply, error_reply, text_of
from harness.record.models import Model, ModelRequest
from harness.record.observers.tracker import Tracker
from harness.record.requests import BUDGET_LINE, Requests
from harness.standins.search import WebSearch

# Newer models get it as a paragraph of a system message, and older ones as a reminder in the user's.
_PARAGRAPH = re.compile(rf"\n\n{BUDGET_LINE}(?=\n\n|\Z)|\A{BUDGET_LINE}(?:\n\n|\Z)")
_REMINDER = re.compile(rf"(?:\n\n)?<system-reminder>\n{BUDGET_LINE}\n</system-reminder>")
REQUESTS_PER_TURN = 10
RETRY_SHARE = 0.5
"""Of a run's budget, what tries that broke off may cost on top of it."""
_LINK_SECONDS = 5
_FINISHED = ("end_turn", "stop_sequence", "tool_use")
_UNFINISHED = ("max_tokens", "model_context_window_exceeded", "refusal")


def without_budget(body: bytes) -> bytes:
    if not re.search(BUDGET_LINE.encode(), body):
        return body
    request: Json = json.loads(body)
    kept: list[Json] = []
    for message in request["messages"]:
        role, content = message["role"], message["content"]
        if role != "assistant":
            message["content"] = _without(_PARAGRAPH if role == "system" else _REMINDER, content)
        if message["content"] or message.keys() - {"role", "content"}:
            kept.append(message | {"content": message["content"] or []})
        elif kept and isinstance(content, list):
            kept[-1]["content"] = _with_cache_mark(kept[-1]["content"], content)
    return json.dumps(request | {"messages": kept}, ensure_ascii=False).encode(errors="backslashreplace")


def _without(line: re.Pattern[str], content: str | list[Json]) -> Any:
    """Removes the line. The API refuses an empty text, so a block that held nothing else goes too."""
    if isinstance(content, str):
        return line.sub("", content)
    kept: list[Json] = []
    for block in content:
        key = "text" if block["type"] == "text" else "content" if block["type"] == "tool_result" else None
        rest = block | {key: _without(line, block[key])} if key and block.get(key) else block
        if key != "text" or rest["text"].strip():
            kept.append(rest)
        else:
            kept = _with_cache_mark(kept, [block])
    return kept


def _with_cache_mark(content: str | list[Json], dropped: list[Json]) -> Any:
    """Moves a dropped block's cache mark to the content. Without it, each turn would pay for the whole conversation."""
    mark = next((block["cache_control"] for block in dropped if "cache_control" in block), None)
    if not (mark and content):
        return content
    *earlier, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [*earlier, last | {"cache_control": mark}]


class Gateway:
    def __init__(
        self,
        model: Model,
        transcript: Transcript,
        tracker: Tracker,
        max_turns: int,
        shown: Requests,
        search: WebSearch,
        budget: float | None,
    ) -> None:
        self._search, self._spare_usd = search, budget * RETRY_SHARE if budget else math.inf
        self.lost_usd = 0.0
        self._shown = shown
        self._model, self._transcript, self._tracker, self._max_turns = model, transcript, tracker, max_turns
        self.requests = self.tokens = 0
        self.answered = asyncio.Event()
        """Set once the model has answered a turn, and so has its prompt cached."""
        self.limit_hit: str | None = None
        self.errors: list[str] = []
        self.fallbacks: list[str] = []
        self.odd_stops: list[str] = []
        """The replies that may be cut short, and that the runtime takes for whole ones."""
        self._turned_down: dict[Thread, str] = {}
        self.opening: Json = {}
        """The main thread's first request."""
        self.hook_requests: list[int] = []
        """For each request that a hook may have made, how many turns the main thread had taken."""

    def routes(self) -> list[web.RouteDef]:
        return wire.model_routes(self._messages, self._count_tokens)

    async def _messages(self, path: str, headers: Mapping[str, str], body: bytes) -> Reply:
        try:
            request: Json = json.loads(body)
            self._transcript.add_results(request)
            body = without_budget(body)
            if found := self._search.answer(request):
                return found
        except (ValueError, LookupError, TypeError, AttributeError):
            return error_reply(400, "not a request of the Messages API")
        thread = await self._thread(headers) if _is_turn(headers, request) else None
        if thread and thread.is_main:
            self.opening = self.opening or request
        elif _may_be_a_hooks(headers, request, thread):
            self.hook_requests.append(len(self._transcript.main.turns))
        if thread:
            self._tracker.note_context(wire.context_of(request))
            self._transcript.add_news(thread, wire.news_of(request))
        if limit := self._count(thread):
            # The runtime gives up on a 401 at once, and tries other models on most else.
            return error_reply(401, limit)
        with self._tracker.clock.paused():
            fits = self._shown.note(thread, request)
        if not fits:
            return error_reply(401, "the model would be shown something that the recorded run wasn't")
        reply = await self._model.answer(ModelRequest(path, headers, body, thread, self._spare_usd - self.lost_usd))
        self.lost_usd += reply.lost_usd
        self.tokens += sum(wire.usage_in(reply.body))
        if thread:
            self.answered.set()
            self._note_turn(thread, request, reply)
        elif headers.get("x-claude-code-request-class") == "compaction" and reply.status == 200:
            compacted = self._transcript.agents.get(headers.get("x-claude-code-agent-id", ""), self._transcript.main)
            if (arrival := (len(compacted.turns) + 1, Compacted())) not in compacted.arrivals:  # it may ask again
                compacted.arrivals.append(arrival)
        return reply

    def _note_turn(self, thread: Thread, request: Json, reply: Reply) -> None:
        thread.error = None if reply.status == 200 else reply.status
        self._note_models(thread, str(request.get("model")), reply)
        if thread.error:
            self.errors.append(f"{reply.status}: {reply.body.decode('utf-8', 'replace')}")
            return
        content, reason = wire.content_of(reply, request), wire.stop_reason_of(reply)
        self._transcript.add_turn(thread, content, is_refused=reason == "refusal")
        # The runtime asks the model to go on after these. As a turn of its own, one would end a replay early.
        has_calls = any(block["type"] == "tool_use" for block in content)
        is_partial = not has_calls and (reason in _UNFINISHED or not text_of(content).strip())
        thread.is_mid_turn = is_partial and (self._model.is_live or reason in _UNFINISHED)
        if is_partial and reason in _UNFINISHED:
            thread.stops.append((len(thread.turns), len(thread.turns[-1]), reason))
        if reason not in (*_FINISHED, *_UNFINISHED) and not (has_calls and reason == "pause_turn"):
            why = f"the stop reason `{reason}`" if reason else "no stop reason"
            self.odd_stops.append(f"a reply of {thread.name} came with {why}, so it may be unfinished")

    def _note_models(self, thread: Thread, asked: str, reply: Reply) -> None:
        """The runtime falls back by asking again for another model, and the API by answering with one."""
        first = self._turned_down.pop(thread, asked)
        if thread.error or wire.stop_reason_of(reply) == "refusal":
            self._turned_down[thread] = first
        if thread.error:
            return
        # A reply may add a date to the name, and a cloud or a company's gateway has names of its own.
        others = [name for name in wire.models_of(reply) if asked.startswith("claude-") and not _is_same(name, asked)]
        self._transcript.models.update((asked, *others))
        self.fallbacks += [f"{name} answered in place of {first}" for name in (asked, *others) if name != first]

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
            await self._tracker.before_first_turn()
        return thread

    def _count(self, thread: Thread | None) -> str | None:
        self.requests += 1
        if thread and thread.is_main and len(thread.turns) >= self._max_turns:
            self.limit_hit = f"it hit the limit of {self._max_turns} turns (`max_turns`)"
        elif self.requests > (cap := self._max_turns * REQUESTS_PER_TURN):
            self.limit_hit = f"it hit the limit of {cap} requests ({REQUESTS_PER_TURN} times `max_turns`)"
        return self.limit_hit

    async def _count_tokens(self, path: str, headers: Mapping[str, str], body: bytes) -> Reply:
        if limit := self._count(None):
            return error_reply(401, limit)
        return await self._model.answer(ModelRequest(path, headers, body))


def _is_same(model: str, other: str) -> bool:
    return len({re.sub(r"([-@]\d{8}|-latest|\[.*\]).*", "", name) for name in (model, other)}) == 1


def _is_turn(headers: Mapping[str, str], request: Json) -> bool:
    """Not a request of the runtime's own: a compaction, a web search, a page's summary, or a hook's model."""
    kind = headers.get("x-claude-code-request-class")
    if kind is None:
        return bool(request.get("tools"))
    is_hook = kind == "subagent" and not any(f"x-claude-code-agent-{fact}" in headers for fact in ("id", "type"))
    return kind not in ("auxiliary", "compaction") and not is_hook


def _may_be_a_hooks(headers: Mapping[str, str], request: Json, thread: Thread | None) -> bool:
    """A hook of the type `prompt` or `agent`, or a command that asks by itself, as with `claude -p`."""
    if thread:
        return "x-claude-code-agent-id" not in headers
    return headers.get("x-claude-code-request-class") != "auxiliary" or "hook" in text_of(request.get("system"))
