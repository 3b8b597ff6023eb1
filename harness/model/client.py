"""Calls the model. It forwards a runtime's requests as they are, and asks the harness's own questions."""

import asyncio
import json
import math
import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from itertools import count
from typing import Annotated, NamedTuple

import aiohttp
import msgspec

from harness.model import Prompt, known_price, usd
from harness.model.batch import Budget
from harness.model.credentials import Credential
from harness.model.providers import cause_of, proxy_for, tls_context
from harness.model.wire import JSON, BrokenReply, Reply, StreamError, content_of, error_reply, text_of, usage_in
from harness.spec.config import Ceiling

SILENCE_SECONDS = 300  # as long as Claude Code itself waits
TIMEOUT_SECONDS = 600  # for a question, whose answer isn't streamed
MAX_REPLY_BYTES = 64_000_000
RETRIES_IN_A_RUN = 10  # as in Claude Code, with pauses that double from half a second
RETRIES = 2
MAX_PAUSE_SECONDS = 32
MAX_RETRY_AFTER_SECONDS = 60
_RETRIED = frozenset({408, 409, 429, *range(500, 600)})  # as in the anthropic library
_HEADERS = {"content-type": JSON}
_STOPS = {
    "end_turn": None,
    "schema_enforcement_failed": None,  # neither this nor the next is an error: the answer is empty, and asked again
    "pause_turn": None,
    "refusal": "the model refused to answer",
    "max_tokens": "the answer was cut off at the limit of tokens",
    "model_context_window_exceeded": "the answer was cut off, as the files fill the model's context",
}
_TAKES_EFFORT = re.compile(r"claude-[a-z]+-(4-[6-9]|[5-9])\b")  # older models refuse the field
_NO_SCHEMAS = re.compile(rb"(?i)structured[_ ]outputs?|allowedPartnerModelFeatures|output_config\.format: Extra")
_MALFORMED = "the reply isn't one of the Messages API"

Count = Annotated[int, msgspec.Meta(ge=0)]


class _Usage(msgspec.Struct):
    input_tokens: Count
    output_tokens: Count
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class _Message(msgspec.Struct):
    model: str
    stop_reason: str | None
    usage: _Usage


class Answer(NamedTuple):
    text: str = ""
    model: str | None = None
    fault: str | None = None
    cost_usd: float = 0.0
    status: int = 200
    is_cut: bool = False
    """It ran out of tokens, as a model that thinks for long does."""


class Endpoint:
    """Sends requests, and tries again. Within a run it is patient, since to give up loses all that the run has cost."""

    def __init__(self, credential: Credential, *, in_a_run: bool = True) -> None:
        self.credential, self._in_a_run = credential, in_a_run
        self.refusal: str | None = None
        """Why no further request can succeed, as when the credential is rejected or its account has no funds."""
        self._has_answered = self._is_down = False

    async def send(
        self, path: str, headers: dict[str, str], body: bytes, *, forwarded: bool, spare_usd: float = math.inf
    ) -> Reply:
        """A whole reply, so that a stream which was cut can be asked for again, until such tries cost `spare_usd`."""
        lost = 0.0
        for retried in count():
            reply = await send_once(self.credential, path, headers, body, forwarded=forwarded)
            self._has_answered |= reply.failure is None
            no_funds = self.credential.lack_of_funds(reply.status, reply.body)
            lost += reply.lost_usd
            if no_funds or lost > spare_usd or (pause := self._pause(reply, retried)) is None:
                break
            await asyncio.sleep(pause)
        self._is_down, self.refusal = reply.status in _RETRIED and lost <= spare_usd, self.refusal or no_funds
        return replace(reply, lost_usd=lost)

    def _pause(self, reply: Reply, retried: int) -> float | None:
        """The seconds until the next try, or None if there should be none."""
        pause = int(reply.retry_after) if reply.retry_after.isdecimal() else 2 ** min(retried, 16) / 2
        if reply.status not in _RETRIED or retried >= self._retries():
            return None
        if self._in_a_run:
            return min(pause, MAX_PAUSE_SECONDS)
        # A request that broke off may have been billed, and the budget holds the price of only one.
        return None if reply.failure or pause > MAX_RETRY_AFTER_SECONDS else pause

    def _retries(self) -> int:
        """Gives the limit of retries. It is low for a wrong address or a long outage, which would hold up each run."""
        if self._in_a_run and (own := os.environ.get("CLAUDE_CODE_MAX_RETRIES", "")).isdecimal():
            return int(own)
        return RETRIES_IN_A_RUN if self._in_a_run and self._has_answered and not self._is_down else RETRIES


class Client(Endpoint):
    """Asks one model, for the judge, the played user or proposals. Making one loads the anthropic library."""

    def __init__(self, credential: Credential, model: str, price: Ceiling | None, *, in_a_run: bool = False) -> None:
        """With no price, it counts at that of the model."""
        from harness.model.sdk import model_id

        super().__init__(credential, in_a_run=in_a_run)
        self._model = model_id(credential, model)
        self._price = price or known_price(self._model) or known_price(model) or Ceiling()
        self._has_schemas = True
        self.input_tokens = self.output_tokens = 0
        self.out_of_budget = False

    async def ask(self, prompt: Prompt, budget: Budget) -> Answer:
        """A failure is an answer with a fault. A request that may have been served counts in full."""
        most = prompt.most_usd(self._price)
        cap = await budget.reserve(most)
        answer = Answer(cost_usd=most)  # if it is interrupted
        try:
            if self.refusal:
                answer = Answer(fault=self.refusal)
            elif cap is None:
                self.out_of_budget = True
                answer = Answer(fault=f"the budget has less left than the ${most:.2f} that its request can cost")
            else:
                reply = await self._post(prompt)
                answer = self._read(reply, most) if reply.status == 200 else self._failed(reply, most)
            return answer
        finally:
            if cap is not None:
                budget.settle(cap, answer.cost_usd)

    async def _post(self, prompt: Prompt) -> Reply:
        """Sends the prompt. Where structured outputs are off, as by default on Google Cloud, it asks for the form."""
        config: dict[str, object] = {"effort": "medium"} if _TAKES_EFFORT.search(self._model) else {}
        system, has_schemas = prompt.system, self._has_schemas
        if has_schemas:
            config["format"] = {"type": "json_schema", "schema": prompt.schema}
        else:
            system += f"\n\nAnswer with nothing but JSON of this schema: {json.dumps(prompt.schema)}"
        request = {
            "model": self._model,
            "max_tokens": prompt.max_tokens,
            "system": system,
            "messages": [{"role": "user", "content": prompt.data}],
            **({"output_config": config} if config else {}),
        }
        body = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        reply = await self.send("/v1/messages", _HEADERS, body, forwarded=False)
        if has_schemas and reply.status in (400, 403) and _NO_SCHEMAS.search(reply.body):
            self._has_schemas = False
            return await self._post(prompt)
        return reply

    def _read(self, reply: Reply, most: float) -> Answer:
        try:
            message = msgspec.json.decode(reply.body, type=_Message)
            text = "".join(text_of([block]) for block in content_of(reply))
        except (ValueError, TypeError, RecursionError):
            return Answer(fault=_MALFORMED, cost_usd=most)
        usage, stop = message.usage, message.stop_reason or ""
        read = usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        self.input_tokens += read
        self.output_tokens += usage.output_tokens
        fault, cost = _STOPS.get(stop, f"the answer ended with `{stop}`"), usd(read, usage.output_tokens, self._price)
        text = text if self._has_schemas else re.sub(r"\A\s*```\w*|```\s*\Z", "", text)
        return Answer(text if stop == "end_turn" else "", message.model, fault, cost, is_cut=stop == "max_tokens")

    def _failed(self, reply: Reply, most: float) -> Answer:
        credential, status, detail = self.credential, reply.status, "no reason given"
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            detail = str(json.loads(reply.body)["error"]["message"])[:300]
        if reply.failure == "signed out":
            self.refusal = f"{detail}. Check {credential.variable}."
        elif status in (401, 403):
            self.refusal = self.refusal or credential.refusal()
        elif status == 404:
            suspects = f"--model, ANTHROPIC_DEFAULT_SONNET_MODEL and {credential.endpoint_variable}"
            hint = credential.cloud.where_models_are if credential.cloud else ""
            self.refusal = f"the endpoint doesn't know `{self._model}`. Check {suspects}.{hint}"
        if reply.failure == "unreachable":
            suspects = f"the network, NODE_EXTRA_CA_CERTS and {credential.endpoint_variable}"
            return Answer(fault=f"the endpoint can't be reached. Check {suspects}", status=status)
        if reply.failure in ("broken", "malformed"):
            broke = "the connection broke or timed out before the answer came"
            return Answer(fault=broke if reply.failure == "broken" else _MALFORMED, cost_usd=most, status=status)
        cause = "the rate limit was hit" if status == 429 else "the API declined"
        return Answer(fault=self.refusal or f"{cause} (HTTP {status}: {detail})", status=status)


async def send_once(
    credential: Credential, path: str, headers: dict[str, str], body: bytes, *, forwarded: bool = True
) -> Reply:
    """The whole reply to one request. A failure is a reply too, and holds no secret."""
    received = bytearray()
    try:
        if forwarded and not credential.cloud:
            reply = await _directly(credential, path, headers, body, received)
        else:
            async with asyncio.timeout(None if forwarded else TIMEOUT_SECONDS):
                silence = SILENCE_SECONDS if forwarded else TIMEOUT_SECONDS
                reply = await _through_sdk(credential, path, headers, body, silence, received)
    except (aiohttp.ClientError, TimeoutError, BrokenReply) as error:
        reply = replace(_no_reply(error), failure="broken")
    try:
        if reply.status == 200:
            if "count_tokens" not in path:
                content_of(reply)
            return reply
    except StreamError as error:
        reply = replace(error_reply(*error.args), retry_after=reply.retry_after)
    except BrokenReply as error:
        reply = replace(_no_reply(error), failure="malformed", retry_after=reply.retry_after)
    text = credential.redacted(reply.body.decode("utf-8", "replace"))
    return replace(reply, body=text.encode(), content_type=JSON, lost_usd=_cost_of(received))


def _cost_of(stream: bytearray) -> float:
    """Of the usage that a broken stream has reported. No price is known here, so it counts at the default ceiling."""
    read, cached, from_cache, written = usage_in(bytes(stream))
    return usd(round(read + 1.25 * cached + 0.1 * from_cache), written, Ceiling())


def _no_reply(error: BaseException) -> Reply:
    cause = cause_of(error)
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        cause += ". If your company has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS."
    return error_reply(502, f"no whole reply from the endpoint: {cause}")


async def _directly(
    credential: Credential, path: str, headers: dict[str, str], body: bytes, received: bytearray
) -> Reply:
    """Forwards without the anthropic library, which takes longer to load than a short run takes in all."""
    url, timeout = credential.endpoint + path, aiohttp.ClientTimeout(sock_connect=30, sock_read=SILENCE_SECONDS)
    connector = aiohttp.TCPConnector(ssl=tls_context())
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout, proxy=proxy_for(url)) as session,
        session.post(url, data=body, headers=headers | credential.headers, allow_redirects=False) as sent,
    ):
        content = await _whole(sent.content.iter_any(), received)
        return Reply(sent.status, content, sent.content_type, sent.headers.get("retry-after", ""))


async def _through_sdk(
    credential: Credential, path: str, headers: dict[str, str], body: bytes, silence: float, received: bytearray
) -> Reply:
    await asyncio.to_thread(import_module, "harness.model.sdk")  # other runs go on meanwhile
    from harness.model.sdk import PROOFS, NotSignedIn, never_connected, posting

    try:
        async with posting(credential, path, headers, body, silence) as sent:
            content, kind = (
                await _whole(sent.aiter_bytes(), received),
                sent.headers.get("content-type", "").partition(";")[0],
            )
    except NotSignedIn as error:
        return replace(error_reply(401, str(error)), failure="signed out")
    except Exception as error:  # of the library, its HTTP client or AWS's frames
        return replace(
            _no_reply(error.__cause__ or error), failure="unreachable" if never_connected(error) else "broken"
        )
    if sent.status_code != 200:
        # AWS quotes the request that it refused, and a token from a login is in no variable.
        for proof in filter(None, map(sent.request.headers.get, PROOFS)):
            content = content.replace(proof.removeprefix("Bearer ").encode(), b"[credential]")
    return Reply(sent.status_code, content, kind, sent.headers.get("retry-after", ""))


async def _whole(chunks: AsyncIterator[bytes], body: bytearray) -> bytes:
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BrokenReply(f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
    return bytes(body)
