"""The Messages API on the wire: requests in each cloud's form, whole replies, and their event streams."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal
from uuid import uuid4

from aiohttp import web

Json = dict[str, Any]
JSON, STREAM = "application/json", "text/event-stream"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
CUT_INPUT = "(cut short)"
"""The one key of the input of a call that `max_tokens` ended. It holds the JSON as far as that came."""
_MESSAGES, _COUNT = "/v1/messages", "/v1/messages/count_tokens"
_FRAMES = "application/vnd.amazon.eventstream"
_FRAME_HEADERS = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}


class BrokenReply(Exception):
    pass


class StreamError(BrokenReply):
    """An error that the API sent within a stream. Its arguments are the status that it stands for, and its message."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    content_type: str = JSON
    retry_after: str = ""
    failure: Literal["unreachable", "broken", "malformed", "signed out"] | None = None
    """Why the endpoint gave no usable reply, if this one is our own."""
    lost_usd: float = 0.0
    """What the tries that broke off may have cost, of which the runtime knows nothing."""


def error_reply(status: int, message: str) -> Reply:
    error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
    return Reply(status, json.dumps({"type": "error", "error": error}).encode())


def message_reply(request: Json, content: list[Json], stop_reason: str | None = None) -> Reply:
    """A reply with this content. It uses no tokens, so it costs nothing."""
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model"),
        "content": content,
        "stop_reason": stop_reason or ("tool_use" if any(b["type"] == "tool_use" for b in content) else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
    if not request.get("stream"):
        return Reply(200, json.dumps(message).encode())
    events: list[tuple[str, Json]] = [("message_start", {"message": message | {"content": [], "stop_reason": None}})]
    for index, block in enumerate(content):
        empty: Json = {}
        delta = None
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        elif "input" in block:
            written = block["input"].get(CUT_INPUT) or json.dumps(block["input"])
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": written}
        events.append(("content_block_start", {"index": index, "content_block": block | empty}))
        events += [("content_block_delta", {"index": index, "delta": delta})] if delta else []
        events.append(("content_block_stop", {"index": index}))
    ending = {key: message[key] for key in ("stop_reason", "stop_sequence")}
    events += [("message_delta", {"delta": ending, "usage": message["usage"]}), ("message_stop", {})]
    stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in events)
    return Reply(200, stream.encode(), STREAM)


def content_of(reply: Reply, request: Json | None = None) -> list[Json]:
    """The text and tool calls of a successful reply. Where the request asks for progress updates, each thinking
    block that has text is one, and the user reads it."""
    try:
        blocks, thinking = _blocks(reply), (request or {}).get("thinking") or {}
        if thinking.get("display") == "updates" or thinking.get("type") == "between_tools":
            blocks = [{"type": "text", "text": b["thinking"]} if b.get("thinking") else b for b in blocks]
        return [block for block in blocks if block["type"] in ("text", "tool_use")]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise BrokenReply("the reply isn't one of the Messages API") from error


def stop_reason_of(reply: Reply) -> str:
    """Why the model stopped. In its own text, the quotes would be escaped."""
    return b"".join(re.findall(rb'"stop_reason":\s*"(\w+)"', reply.body)[-1:]).decode()


def models_of(reply: Reply) -> list[str]:
    """The model that began the reply, and each that the API fell back to on the way."""
    first = re.findall(rb'"model":\s*"([\w.:@-]+)"', reply.body)[:1]
    later = (block.get("to", {}).get("model") for block in _blocks(reply) if block["type"] == "fallback")
    return [*map(bytes.decode, first), *filter(None, later)]


def usage_in(body: bytes) -> list[int]:
    """Counts the tokens that were read, cached, read from the cache and written. A stream's are running totals."""
    kinds = (b"input", b"cache_creation_input", b"cache_read_input", b"output")
    return [max(map(int, re.findall(rb'"%s_tokens":\s*(\d{1,12})' % kind, body)), default=0) for kind in kinds]


def text_of(content: object) -> str:
    """The text of a content, which is text or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content if isinstance(block, dict))
    return str(content or "")


def context_of(request: Json) -> str:
    """The text that is new in a request, other than results: a prompt, a skill with its shell lines, a hook's words."""
    new = takewhile(lambda message: message.get("role") != "assistant", reversed(request["messages"]))
    return "\n".join(text_of(message["content"]) for message in new)


def news_of(request: Json) -> str:
    """All the text that is new in a request. For older models, the runtime adds its own to the last result."""
    new = takewhile(lambda message: message.get("role") != "assistant", reversed(request["messages"]))
    blocks = (block for message in new if isinstance(message["content"], list) for block in message["content"])
    return "\n".join((*(text_of(block.get("content")) for block in blocks), context_of(request)))


def _blocks(reply: Reply) -> list[Json]:
    return _streamed_blocks(reply.body) if reply.content_type == STREAM else json.loads(reply.body)["content"]


def _streamed_blocks(stream: bytes) -> list[Json]:
    blocks: dict[int, Json] = {}
    pieces: dict[int, list[str]] = {}
    whole_lines = stream.rpartition(b"\n")[0].splitlines()
    for event in (json.loads(line[5:]) for line in whole_lines if line.startswith(b"data:")):
        match event["type"]:
            case "content_block_start":
                blocks[event["index"]], pieces[event["index"]] = event["content_block"], []
            case "content_block_delta":
                pieces[event["index"]] += (event["delta"].get(key, "") for key in ("text", "thinking", "partial_json"))
            case "error":
                kind, statuses = event["error"]["type"], {name: status for status, name in ERROR_TYPES.items()}
                raise StreamError(statuses.get(kind, 500), str(event["error"].get("message") or kind))
            case "message_stop":
                return [_completed(block, "".join(pieces[index])) for index, block in blocks.items()]
    raise BrokenReply("the stream was cut off")


def _completed(block: Json, streamed: str) -> Json:
    if (kind := block["type"]) in ("text", "thinking"):
        return block | {kind: block.get(kind, "") + streamed}
    try:
        return block | {"input": json.loads(streamed)} if streamed else block
    except ValueError:
        return block | {"input": {CUT_INPUT: streamed}}


def lists_skill(request: Json, name: str) -> bool:
    """Whether the request tells the model of this skill. One that sets `disable-model-invocation` is left out."""
    texts = (text_of(message.get("content")) for message in request.get("messages", ()))
    listings = (text.partition("available for use with the Skill tool")[2] for text in texts)
    return any(f"{line}: ".startswith(f"- {name}: ") for text in listings for line in text.splitlines())


Answer = Callable[[str, Mapping[str, str], bytes], Awaitable[Reply]]
"""Takes a path, headers and a body of the Messages API."""


def model_routes(messages: Answer, count_tokens: Answer) -> list[web.RouteDef]:
    async def plain(sent: web.Request) -> web.Response:
        answer = count_tokens if sent.path == _COUNT else messages
        return _response(await answer(sent.path_qs, sent.headers, await sent.read()))

    async def ask(sent: web.Request, fields: Json) -> Reply:
        try:
            request = json.loads(await sent.read()) | fields
        except (ValueError, TypeError):
            return error_reply(400, "not a request of the Messages API")
        answer, path = (messages, _MESSAGES) if fields else (count_tokens, _COUNT)
        return await answer(path, sent.headers, json.dumps(request, ensure_ascii=False).encode(errors="replace"))

    async def vertex(sent: web.Request) -> web.Response:
        model = sent.match_info["model"]
        return _response(await ask(sent, {} if model == "count-tokens" else {"model": model}))

    async def bedrock(sent: web.Request) -> web.Response:
        streamed = {} if sent.match_info["how"] == "invoke" else {"stream": True}
        reply = await ask(sent, {"model": sent.match_info["model"], **streamed})
        return _response(Reply(200, _framed(reply.body), _FRAMES) if reply.content_type == STREAM else reply)

    return [
        web.post(_MESSAGES, plain),
        web.post(_COUNT, plain),
        web.post("/projects/{place:.+}/publishers/anthropic/models/{model}:{how:rawPredict|streamRawPredict}", vertex),
        web.post("/model/{model:.+}/{how:invoke|invoke-with-response-stream}", bedrock),
    ]


def _response(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, body=reply.body, content_type=reply.content_type)


def _framed(stream: bytes) -> bytes:
    """Server-sent events in AWS's event stream encoding, which botocore can read but not write."""
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in _FRAME_HEADERS.items()
    )
    frames = []
    for event in (line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:")):
        payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
        prelude = _checked(struct.pack(">II", len(headers) + len(payload) + 16, len(headers)))
        frames.append(_checked(prelude + headers + payload))
    return b"".join(frames)


def _checked(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
