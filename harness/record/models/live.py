"""The real model: forwards requests to the endpoint, with the credential."""

import asyncio
import re
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from harness.record.models import ModelRequest
from harness.record.models.credentials import Credential
from harness.record.runtimes.wire import BrokenReply, Reply, content_of, error_reply

ATTEMPTS = 3
MAX_PAUSE_SECONDS = 30
SILENCE_SECONDS = 300  # as long as Claude Code itself waits
MAX_REPLY_BYTES = 64_000_000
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
            reply, retry_after = await self._request(path, passed | self.credential.headers, body)
            if reply.status not in _RETRIED or attempt == ATTEMPTS:
                break
            await asyncio.sleep(min(int(retry_after) if retry_after.isdecimal() else attempt, MAX_PAUSE_SECONDS))
        if reply.status == 200:
            return reply
        self.refused |= reply.status in (401, 403) and "count_tokens" not in path
        # Some gateways quote the key that they refused.
        return Reply(reply.status, reply.body.replace(self.credential.secret.encode(), b"[credential]"))

    async def _request(self, path: str, headers: dict[str, str], body: bytes) -> tuple[Reply, str]:
        url = urlsplit(self.credential.endpoint)
        proxy = None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)
        timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=SILENCE_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, proxy=proxy) as session,
                session.post(
                    self.credential.endpoint + path, data=body, headers=headers, allow_redirects=False
                ) as sent,
            ):
                reply = Reply(sent.status, await _read(sent), sent.content_type)
                if reply.status == 200 and "count_tokens" not in path:
                    content_of(reply)
                return reply, sent.headers.get("retry-after", "")
        except (aiohttp.ClientError, TimeoutError, BrokenReply) as error:
            cause = re.sub(r"//[^/\s]*@", "//", str(error)) or type(error).__name__  # a proxy's password
            return error_reply(502, f"no whole reply from the endpoint: {cause}"), ""


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BrokenReply(f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
    return bytes(body)
