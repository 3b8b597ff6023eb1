"""A stand-in for the Messages API, on loopback. It writes its own streams, so that ours aren't their own witness."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from harness.model.wire import STREAM, Reply, error_reply

KEY = "stand-in-key-5f1c9a7e"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def turn(self):
        """Counted from 0, in the request's own thread."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def text(self):
        return json.dumps([self.body.get("system"), self.body["messages"]], ensure_ascii=False)


def say(text):
    return {"type": "text", "text": text}


def call(tool, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": arguments}


def think(text=""):
    """The API leaves the text out, unless the request asks to see it."""
    return {"type": "thinking", "thinking": text, "signature": "c3RhbmQtaW4="}


@dataclass
class Message:
    """An answer with more to it than its blocks."""

    blocks: list
    stop_reason: str | None = None
    """With `max_tokens`, the input of a last call is cut short."""
    error: str | None = None
    """The type of an error that ends the stream after the blocks."""
    input_tokens: int = 0

    def reply(self, request, output_tokens):
        reason = self.stop_reason or ("tool_use" if any(b["type"] == "tool_use" for b in self.blocks) else "end_turn")
        thinks = request.get("thinking", {}).get("type") in ("adaptive", "enabled")
        blocks = [think(), *self.blocks] if thinks and self.blocks else self.blocks
        ending = {"stop_reason": reason, "stop_sequence": "END" if reason == "stop_sequence" else None}
        usage = {"input_tokens": self.input_tokens, "output_tokens": output_tokens}
        head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request.get("model")}
        if not request.get("stream"):
            return Reply(200, json.dumps(head | {"content": blocks, **ending, "usage": usage}).encode())
        begun = {"content": [], **dict.fromkeys(ending), "usage": usage | {"output_tokens": min(output_tokens, 1)}}
        events = [{"type": "message_start", "message": head | begun}]
        for index, block in enumerate(blocks):
            empty, deltas = _in_pieces(block, is_cut=reason == "max_tokens" and block is blocks[-1])
            events += [
                {"type": "content_block_start", "index": index, "content_block": block | empty},
                {"type": "ping"},
            ]
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events += [{"type": "content_block_stop", "index": index}]
        if self.error:
            events += [{"type": "error", "error": {"type": self.error, "message": "the stand-in breaks off"}}]
        else:
            events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
        return Reply(200, "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode(), STREAM)


def _in_pieces(block, *, is_cut):
    def halves(kind, key, text):
        return [{"type": kind, key: piece} for piece in (text[: len(text) // 2], text[len(text) // 2 :])]

    if block["type"] == "text":
        return {"text": ""}, halves("text_delta", "text", block["text"])
    if block["type"] == "thinking":
        signed = {"type": "signature_delta", "signature": block["signature"]}
        return {"thinking": "", "signature": ""}, [*halves("thinking_delta", "thinking", block["thinking"]), signed]
    if "input" not in block:
        return {}, []
    deltas = halves("input_json_delta", "partial_json", json.dumps(block["input"]))
    return {"input": {}}, [deltas[0] | {"partial_json": ""}, *deltas[: 1 if is_cut else 2]]


def runs(*commands):
    """A model that runs these shell commands in turn, and then stops."""
    return lambda request: (
        [call("Bash", command=commands[request.turn])] if request.turn < len(commands) else [say("Done.")]
    )


class StandIn:
    """Set `answer` to a function of a Request. It gives a list of blocks, a Message, a status or a Reply."""

    def __init__(self):
        self.answer = runs("git status")
        self.requests = []
        self.output_tokens = 100
        self.retry_after = "0"
        self.closing = threading.Event()
        """A model that hangs waits on this."""
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["content-length"]))
                reply = stand_in.receive(self.path, {k.lower(): v for k, v in self.headers.items()}, raw)
                self.send_response(reply.status)
                self.send_header("content-type", reply.content_type)
                self.send_header("retry-after", stand_in.retry_after)
                self.send_header("content-length", str(len(reply.body)))
                self.end_headers()
                self.wfile.write(reply.body)

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.handle_error = lambda *_: None  # a client that has gone is no fault
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def receive(self, path, headers, raw):
        request = Request(path, headers, json.loads(raw))
        self.requests.append(request)
        is_known = request.headers.get("x-api-key") == KEY or request.headers.get("authorization") == f"Bearer {KEY}"
        answer = self.answer(request) if is_known else 401
        if isinstance(answer, int):
            return error_reply(answer, "the stand-in declines")
        if isinstance(answer, Reply):
            return answer
        return (answer if isinstance(answer, Message) else Message(answer)).reply(request.body, self.output_tokens)
