"""The forms in which Claude Code asks for a turn. Each cloud's is turned into the Messages API's, and back."""

import base64
import json
import struct
import zlib
from collections.abc import Awaitable, Callable, Mapping

from aiohttp import web

from harness.record.runtimes.wire import STREAM, Json, Reply, error_reply

Answer = Callable[[str, Mapping[str, str], bytes], Awaitable[Reply]]
"""Takes a path, headers and a body of the Messages API."""

_MESSAGES, _COUNT = "/v1/messages", "/v1/messages/count_tokens"
_FRAMES = "application/vnd.amazon.eventstream"
_FRAME_HEADERS = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}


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
