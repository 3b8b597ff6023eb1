"""A stand-in for the Messages API, on loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from harness.model.wire import Reply, error_reply, message_reply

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


def runs(*commands):
    """A model that runs these shell commands in turn, and then stops."""
    return lambda request: (
        [call("Bash", command=commands[request.turn])] if request.turn < len(commands) else [say("Done.")]
    )


class StandIn:
    """Set `answer` to a function of a Request. It gives a list of blocks, an HTTP status or a whole Reply."""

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
        reply = message_reply(request.body, answer)
        body = reply.body.replace(b'"output_tokens": 0', b'"output_tokens": %d' % self.output_tokens)
        return Reply(200, body, reply.content_type)
