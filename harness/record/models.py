"""What takes the model's turns in a run: the real model, or a script or tape."""

import asyncio
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Protocol
from uuid import uuid4

from harness.masking.masker import Masker
from harness.model.client import NO_REPLY, send
from harness.model.credentials import Credential
from harness.model.transcript import Thread
from harness.model.wire import Json, Reply, error_reply, message_reply
from harness.spec.cases import Action, Script, actions_of


@dataclass(frozen=True)
class ModelRequest:
    """A request of the Messages API, as it was sent."""

    path: str
    headers: Mapping[str, str]
    body: bytes
    thread: Thread | None = None
    """Whose turn it asks for. None for a request of the runtime's own, such as a compaction or a count of tokens."""

    @property
    def counts_tokens(self) -> bool:
        return "count_tokens" in self.path


class Model(Protocol):
    @property
    def is_live(self) -> bool:
        """Whether it costs money, and may answer one turn in several replies."""

    async def answer(self, request: ModelRequest) -> Reply:
        """A whole reply. A failure is a reply with an error status, and never an exception."""


RETRIES = 10  # as in Claude Code, with pauses that double from half a second
RETRIES_WHEN_DOWN = 2
MAX_PAUSE_SECONDS = 32
_RETRIED = frozenset({408, 409, 429, *range(500, 600)})  # as in the anthropic SDK
_PASSED_ON = ("anthropic-", "x-claude-", "x-stainless-", "x-app", "user-agent", "content-type")


class LiveModel:
    is_live = True

    def __init__(self, credential: Credential) -> None:
        self.credential = credential
        self.refusal: str | None = None
        """Why no further run can succeed: the endpoint has rejected the credential, or its account has no funds."""
        self._has_answered = self._is_down = False

    @property
    def refused(self) -> bool:
        return self.refusal is not None

    async def answer(self, request: ModelRequest) -> Reply:
        """A reply is passed on only once it is whole, so a stream that was cut can be asked for again."""
        path, headers, body = request.path, request.headers, request.body
        passed = {name.lower(): value for name, value in headers.items() if name.lower().startswith(_PASSED_ON)}
        for retries in count():
            reply, retry_after = await send(self.credential, path, passed, body)
            self._has_answered |= reply.status != 502 or NO_REPLY.encode() not in reply.body
            no_funds = self.credential.lack_of_funds(reply.status, reply.body)
            if reply.status not in _RETRIED or no_funds or retries >= self._retries():
                break
            pause = int(retry_after) if retry_after.isdecimal() else 2 ** min(retries, 16) / 2
            await asyncio.sleep(min(pause, MAX_PAUSE_SECONDS))
        self._is_down = reply.status in _RETRIED
        self.refusal = self.refusal or no_funds or self._refusal(request, reply)
        return reply

    def _retries(self) -> int:
        """A wrong address, or an outage that has outlasted one full round, mustn't hold up each run for minutes."""
        if (own := os.environ.get("CLAUDE_CODE_MAX_RETRIES", "")).isdecimal():
            return int(own)
        return RETRIES if self._has_answered and not self._is_down else RETRIES_WHEN_DOWN

    def _refusal(self, request: ModelRequest, reply: Reply) -> str | None:
        # A 403 can be about one feature, such as web search, or about the model of one agent.
        is_main = request.thread is not None and request.thread.is_main
        is_refused = (reply.status == 401 and not request.counts_tokens) or (reply.status == 403 and is_main)
        return self.credential.refusal() if is_refused else None


_LAST_WORD = (Action(say="Done."),)


class Player:
    is_live = False

    def __init__(self, script: Script, masker: Masker) -> None:
        self._script, self._masker = script, masker

    async def answer(self, request: ModelRequest) -> Reply:
        """An error doesn't use up its turn."""
        if request.counts_tokens:
            return Reply(200, json.dumps({"input_tokens": len(request.body) // 4}).encode())
        thread = request.thread
        turns = self._script_of(thread)[len(thread.turns) :] if thread else ()
        actions = (actions_of(turns[0]) if turns else ()) or _LAST_WORD
        if status := next((action.error for action in actions if action.error), None):
            return error_reply(status, "the script has an error here")
        content = [self._masker.restored(_block(action)) for action in actions]
        return message_reply(json.loads(request.body), content, "refusal" if any(a.refused for a in actions) else None)

    def _script_of(self, thread: Thread) -> Script:
        call = thread.parent
        if call is None:
            return self._script if thread.is_main else ()
        calls = [action for action in actions_of(self._script_of(call.thread)[call.turn - 1]) if action.say is None]
        action = calls[call.index - 1]
        return action.scripts[thread.rank] if thread.rank < len(action.scripts) else action.script


def _block(action: Action) -> Json:
    if action.say is not None:
        return {"type": "text", "text": action.say}
    name, arguments = action.as_tool_call()
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex[:24]}", "name": name, "input": arguments}
