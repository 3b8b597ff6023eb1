"""The real model: forwards requests to the endpoint, with the credential."""

import asyncio
import os
from itertools import count

from harness.record.models import ModelRequest
from harness.record.models.credentials import Credential
from harness.record.models.transport import NO_REPLY, send
from harness.record.runtimes.wire import Reply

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
