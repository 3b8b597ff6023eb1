"""Calls the recorder through the gateway's socket. http.client would double a shim's start-up time."""

import json
import socket
from typing import Any


def connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    return connection


def call(path: str, route: str, message: object) -> Any:
    body = json.dumps(message).encode()
    with connect(path) as connection, connection.makefile("rb") as reply:
        connection.sendall(f"POST /harness/{route} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        return json.loads(reply.read().partition(b"\r\n\r\n")[2] or "null")
