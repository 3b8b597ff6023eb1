"""Calls the model, within a budget."""

import asyncio
from contextlib import suppress
from typing import Annotated, NamedTuple

import anthropic
import httpx2
import msgspec

from harness.grade.judging.prompt import Prompt, usd
from harness.model.batch import Budget
from harness.model.credentials import Credential, NotSignedIn, client_for
from harness.spec.config import Ceiling

TIMEOUT_SECONDS = 600
RETRIES = 2
LONGEST_WAIT_SECONDS = 60
_STOPS = {
    "refusal": "the model refused to answer",
    "max_tokens": "the answer was cut off at the limit of tokens",
    "model_context_window_exceeded": "the answer was cut off, as the files fill the model's context",
}

Count = Annotated[int, msgspec.Meta(ge=0)]


class _Usage(msgspec.Struct):
    input_tokens: Count
    output_tokens: Count
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None


class _Block(msgspec.Struct):
    type: str
    text: str | None = None


class _Message(msgspec.Struct):
    """The SDK doesn't check the shape of a reply."""

    model: str
    content: list[_Block]
    stop_reason: str | None
    usage: _Usage


class JudgeReply(NamedTuple):
    text: str = ""
    model: str | None = None
    fault: str | None = None
    cost_usd: float = 0.0


class Client:
    def __init__(self, credential: Credential, model: str, ceiling: Ceiling, budget: Budget) -> None:
        self._credential, self._model, self._ceiling, self.budget = credential, model, ceiling, budget
        self.input_tokens = self.output_tokens = 0
        self.refusal: str | None = None
        """Why no request can succeed, once that is known."""
        self.out_of_budget = False
        self._sdk = client_for(credential, model)

    async def close(self) -> None:
        await self._sdk.close()

    async def ask(self, prompt: Prompt) -> JudgeReply:
        most = prompt.most_usd(self._ceiling)
        cap = await self.budget.reserve(most)
        reply = JudgeReply(cost_usd=most)  # if it is interrupted
        try:
            if self.refusal:
                reply = JudgeReply(fault=self.refusal)
            elif cap is None:
                self.out_of_budget = True
                reply = JudgeReply(fault=f"the budget has less left than the ${most:.2f} that its request can cost")
            else:
                reply = await self._send(prompt, most)
            return reply
        finally:
            if cap is not None:
                self.budget.settle(cap, reply.cost_usd)

    async def _send(self, prompt: Prompt, most: float) -> JudgeReply:
        """A request that may have been served, and whose tokens are unknown, counts in full."""
        try:
            return self._read(msgspec.convert(await self._create(prompt), _Message, from_attributes=True))
        except anthropic.APIStatusError as error:
            return JudgeReply(fault=self._declined(error))
        except NotSignedIn as error:
            self.refusal = f"{self._credential.redacted(str(error))}. Check {self._credential.variable}."
            return JudgeReply(fault=self.refusal)
        except (TimeoutError, anthropic.APIConnectionError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                suspects = f"the network, NODE_EXTRA_CA_CERTS and {self._credential.endpoint_variable}"
                return JudgeReply(fault=f"the endpoint can't be reached. Check {suspects}")
            return JudgeReply(fault="the connection broke or timed out before the answer came", cost_usd=most)
        except (anthropic.AnthropicError, ValueError, RecursionError):
            return JudgeReply(fault="the reply isn't one of the Messages API", cost_usd=most)

    async def _create(self, prompt: Prompt, retries: int = RETRIES) -> object:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await self._sdk.messages.create(
                    model=self._model,
                    max_tokens=prompt.max_tokens,
                    system=prompt.system,
                    messages=[{"role": "user", "content": prompt.data}],
                    output_config={"format": {"type": "json_schema", "schema": prompt.schema}},
                )
        except anthropic.APIStatusError as error:
            wait = _wait(error, RETRIES - retries)
            if not retries or wait is None:
                raise
        await asyncio.sleep(wait)
        return await self._create(prompt, retries - 1)

    def _read(self, message: _Message) -> JudgeReply:
        usage = message.usage
        read = usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        self.input_tokens += read
        self.output_tokens += usage.output_tokens
        cost = usd(read, usage.output_tokens, self._ceiling)
        if message.stop_reason in ("schema_enforcement_failed", "pause_turn"):
            return JudgeReply("", message.model, None, cost)  # neither is an answer or an error, so it is asked again
        if message.stop_reason != "end_turn":
            fault = _STOPS.get(message.stop_reason or "", f"the answer ended with `{message.stop_reason}`")
            return JudgeReply("", message.model, fault, cost)
        text = "".join(block.text or "" for block in message.content if block.type == "text")
        return JudgeReply(text, message.model, None, cost)

    def _declined(self, error: anthropic.APIStatusError) -> str:
        status = error.status_code
        detail = self._credential.redacted(str(error.api_message or "no reason given"))[:300]
        if no_funds := self._credential.lack_of_funds(status, error.response.content):
            self.refusal = no_funds
        elif status in (401, 403):
            self.refusal = self._credential.refusal()
        elif status == 404:
            suspects = f"--model, ANTHROPIC_DEFAULT_SONNET_MODEL and {self._credential.endpoint_variable}"
            self.refusal = f"the endpoint doesn't know `{self._model}`. Check {suspects}."
        cause = "the rate limit was hit" if status == 429 else "the API declined"
        return self.refusal or f"{cause} (HTTP {status}: {detail})"


def _wait(error: anthropic.APIStatusError, retried: int) -> float | None:
    """The seconds until the next try, or None if there should be none."""
    if error.status_code != 429 and error.status_code < 500:
        return None
    seconds = 2.0**retried
    with suppress(KeyError, ValueError):
        seconds = float(error.response.headers["retry-after"])
    return seconds if seconds <= LONGEST_WAIT_SECONDS else None
