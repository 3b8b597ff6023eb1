"""The real model: forwards requests to the endpoint, with the credential."""

import asyncio

from harness.record.models import ModelRequest
from harness.record.models.credentials import Credential
from harness.record.models.transport import send
from harness.record.runtimes.wire import Reply

ATTEMPTS = 3
MAX_PAUSE_SECONDS = 30
_RETRIED = frozenset({408, 409, 429, *range(500, 600)})  # as in the anthropic SDK
_PASSED_ON = ("anthropic-", "x-claude-", "x-stainless-", "x-app", "user-agent", "content-type")


class LiveModel:
    is_live = True

    def __init__(self, credential: Credential) -> None:
        self.credential = credential
        self.refused = False
        """Whether the endpoint has rejected the credential."""

    async def answer(self, request: ModelRequest) -> Reply:
        """A reply is passed on only once it is whole, so a stream that was cut can be asked for again."""
        path, headers, body = request.path, request.headers, request.body
        passed = {name.lower(): value for name, value in headers.items() if name.lower().startswith(_PASSED_ON)}
        for attempt in range(1, ATTEMPTS + 1):
            reply, retry_after = await send(self.credential, path, passed, body)
            if reply.status not in _RETRIED or attempt == ATTEMPTS:
                break
            await asyncio.sleep(min(int(retry_after) if retry_after.isdecimal() else attempt, MAX_PAUSE_SECONDS))
        self.refused |= reply.status in (401, 403) and "count_tokens" not in path
        return reply
