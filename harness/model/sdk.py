"""Sends requests through the anthropic library. It takes a second to load, so import this module only on use."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, cast, get_args

import anthropic
import httpx2

from harness.errors import HarnessError
from harness.model.credentials import Credential
from harness.model.providers import proxy_for, tls_context, value_of

PROOFS = ("authorization", "x-api-key", "api-key", "x-amz-security-token")


class NotSignedIn(anthropic.AnthropicError):
    """A cloud's own library could give no proof, as when a login has expired. Nothing was sent."""


def model_id(credential: Credential, name: str) -> str:
    """The id for an alias such as `sonnet`, which the API doesn't know. The library lists the newest first."""
    if not name.isalpha():
        return name
    if pinned := value_of(f"ANTHROPIC_DEFAULT_{name.upper()}_MODEL"):
        return pinned.removesuffix("[1m]")  # Claude Code's own mark for a long context
    known: tuple[str, ...] = get_args(get_args(anthropic.types.Model)[0])
    if found := next((id_ for id_ in known if id_.startswith(f"claude-{name.lower()}-")), None):
        return credential.cloud.spelling(found) if credential.cloud else found
    raise HarnessError(f"`{name}` is no model's id, nor a family such as sonnet. The SDK knows {', '.join(known)}.")


def client_for(credential: Credential, model: str) -> anthropic.AsyncAnthropic:
    """A client that doesn't retry, since the library would wait as long as Retry-After says, and repeat requests that
    may have been billed. It follows no redirect, which would take the proof to another host."""
    cloud = credential.cloud
    endpoint = cloud.endpoint(model) if cloud else credential.endpoint
    is_unsigned = cloud is None or cloud.skips_signing

    async def prove(request: httpx2.Request) -> None:
        """As Claude Code does. The library sends a key as a bearer token, which a company's gateway may not take."""
        for name in PROOFS:
            request.headers.pop(name, None)
        request.headers.update(credential.headers)

    http = anthropic.DefaultAsyncHttpxClient(
        follow_redirects=False,
        trust_env=False,
        proxy=proxy_for(endpoint),
        verify=tls_context(),
        event_hooks={"request": [prove] if is_unsigned else []},
    )
    options: dict[str, Any] = {"base_url": endpoint, "max_retries": 0, "http_client": http}
    if cloud is None:
        return anthropic.AsyncAnthropic(api_key="unsigned", **options)
    # With any middleware, the library also turns Bedrock's frames into server-sent events.
    client = cloud.client("unsigned" if is_unsigned else credential.secret, model, middleware=[_signing], **options)
    return cast(anthropic.AsyncAnthropic, client)


async def _signing(request: anthropic.APIRequest, send: anthropic.AsyncCallNext) -> Any:
    try:
        return await send(request)
    except (anthropic.AnthropicError, ValueError):
        raise
    except Exception as error:  # botocore and google-auth have errors of their own, and plain ones
        raise NotSignedIn(f"signing in failed: {error}") from error


@asynccontextmanager
async def posting(
    credential: Credential, path: str, headers: Mapping[str, str], body: bytes, silence: float
) -> AsyncIterator[httpx2.Response]:
    """Sends a request of the Messages API. The response, of any status, is in that API's form."""
    request = json.loads(body)
    if credential.cloud and credential.cloud.api_version:
        request.setdefault("anthropic_version", credential.cloud.api_version)
    async with client_for(credential, str(request.get("model"))) as client:
        options: anthropic.RequestOptions = {"headers": headers, "timeout": httpx2.Timeout(silence, connect=30)}
        stream = bool(request.get("stream"))
        try:
            response = await client.post(path, body=request, cast_to=httpx2.Response, options=options, stream=stream)
        except anthropic.APIStatusError as error:
            response = error.response
        yield response


def never_connected(error: Exception) -> bool:
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
