"""Sends one request to the endpoint, and reads the whole reply."""

import asyncio
import re
from collections.abc import AsyncIterator
from importlib import import_module

import aiohttp

from harness.model.credentials import Credential
from harness.model.providers import proxy_for, tls_context
from harness.model.wire import BrokenReply, Reply, content_of, error_reply

SILENCE_SECONDS = 300  # as long as Claude Code itself waits
MAX_REPLY_BYTES = 64_000_000
NO_REPLY = "no whole reply from the endpoint"


async def send(credential: Credential, path: str, headers: dict[str, str], body: bytes) -> tuple[Reply, str]:
    """The reply and its Retry-After. A failure is a reply too, and holds no secret."""
    retry_after = ""
    try:
        reply, retry_after = await (_to_cloud if credential.cloud else _directly)(credential, path, headers, body)
        if reply.status == 200:
            if "count_tokens" not in path:
                content_of(reply)
            return reply, retry_after
    except (aiohttp.ClientError, TimeoutError, BrokenReply) as error:
        cause = re.sub(r"//[^/\s]*@", "//", str(error)) or type(error).__name__  # a proxy's password
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause += ". If your company has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS."
        reply = error_reply(502, f"{NO_REPLY}: {cause}")
    return Reply(reply.status, credential.redacted(reply.body.decode("utf-8", "replace")).encode()), retry_after


async def _directly(credential: Credential, path: str, headers: dict[str, str], body: bytes) -> tuple[Reply, str]:
    """Without the anthropic library, which takes longer to load than a short run takes in all."""
    url, timeout = credential.endpoint + path, aiohttp.ClientTimeout(sock_connect=30, sock_read=SILENCE_SECONDS)
    connector = aiohttp.TCPConnector(ssl=tls_context())
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout, proxy=proxy_for(url)) as session,
        session.post(url, data=body, headers=headers | credential.headers, allow_redirects=False) as sent,
    ):
        reply = Reply(sent.status, await _whole(sent.content.iter_any()), sent.content_type)
        return reply, sent.headers.get("retry-after", "")


async def _to_cloud(credential: Credential, path: str, headers: dict[str, str], body: bytes) -> tuple[Reply, str]:
    await asyncio.to_thread(import_module, "harness.model.credentials")  # other runs go on meanwhile
    from harness.model.credentials import PROOFS, NotSignedIn, posting

    try:
        async with posting(credential, path, headers, body, SILENCE_SECONDS) as sent:
            content, kind = await _whole(sent.aiter_bytes()), sent.headers.get("content-type", "").partition(";")[0]
    except NotSignedIn as error:
        return error_reply(401, str(error)), ""
    except Exception as error:  # of the library, its HTTP client or AWS's frames
        raise BrokenReply(str(error.__cause__ or error) or type(error).__name__) from error
    if sent.status_code != 200:
        # AWS quotes the request that it refused, and a token from a login is in no variable.
        for proof in filter(None, map(sent.request.headers.get, PROOFS)):
            content = content.replace(proof.removeprefix("Bearer ").encode(), b"[credential]")
    return Reply(sent.status_code, content, kind), sent.headers.get("retry-after", "")


async def _whole(chunks: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BrokenReply(f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
    return bytes(body)
