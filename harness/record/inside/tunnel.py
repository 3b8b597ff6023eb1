"""Carries a command's streams and the gateway's connections into a container, over the engine's standard streams.

A Unix socket can't be mounted across the virtual machine of a Mac, and the container has no network. So this runs
at both ends: `outside` starts the engine, and `inside` is the container's first process.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from threading import Lock, Thread
from typing import BinaryIO, NoReturn

INPUT, OUTPUT, ERRORS, STATUS, FIRST_CONNECTION = range(5)
ENGINE_FAILED, NOT_FOUND = 125, 127
_HEAD = struct.Struct(">II")  # channel and length. An empty frame closes its channel.
_CHUNK = 1 << 16


class Tunnel:
    def __init__(self, incoming: BinaryIO, outgoing: int) -> None:
        self._incoming, self._outgoing, self._lock = incoming, outgoing, Lock()
        self.queues: dict[int, SimpleQueue[bytes]] = {}

    def send(self, channel: int, data: bytes) -> None:
        with self._lock, suppress(OSError):
            write_all(self._outgoing, _HEAD.pack(channel, len(data)) + data)

    def receive(self) -> tuple[int, bytes] | None:
        """None once the other end has gone."""
        if len(head := self._incoming.read(_HEAD.size)) < _HEAD.size:
            return None
        channel, length = _HEAD.unpack(head)
        return (channel, self._incoming.read(length)) if length <= _CHUNK else None

    def send_from(self, channel: int, source: int) -> None:
        with suppress(OSError):
            while data := os.read(source, _CHUNK):
                self.send(channel, data)
        self.send(channel, b"")

    def deliver_to(self, channel: int, sink: int, close: Callable[[], None]) -> Thread:
        """Each channel has its own queue, so that one slow reader holds up no other."""
        queue = self.queues[channel] = SimpleQueue()

        def deliver() -> None:
            for data in iter(queue.get, b""):
                with suppress(OSError):
                    write_all(sink, data)
            del self.queues[channel]
            with suppress(OSError):
                close()

        return started(deliver)

    def connect(self, channel: int, connection: socket.socket) -> None:
        delivery = self.deliver_to(channel, connection.fileno(), partial(connection.shutdown, socket.SHUT_WR))

        def carry() -> None:
            with connection:
                self.send_from(channel, connection.fileno())
                delivery.join()

        started(carry)


def outside(settings_path: str, *command: str) -> NoReturn:
    """If this dies, the engine's input ends, and with it the container."""
    import subprocess

    with open(settings_path, "rb") as file:
        settings = json.load(file)
    started(end_with_parent, os.getppid())
    busy = os.open(settings["busy"], os.O_RDONLY)
    fcntl.flock(busy, fcntl.LOCK_SH)  # held until the engine has removed the container, which we don't wait for
    pipe = subprocess.PIPE
    engine = subprocess.Popen(
        [*settings["engine"], *command],
        env=settings["env"],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=[busy],
        start_new_session=True,  # or Ctrl-C could stop it with a container half made
    )
    assert engine.stdin and engine.stdout and engine.stderr
    tunnel = Tunnel(open(engine.stdout.fileno(), "rb", closefd=False), engine.stdin.fileno())  # noqa: SIM115
    started(tunnel.send_from, INPUT, 0)
    complaints = started(copy, engine.stderr.fileno(), ERRORS)
    while frame := tunnel.receive():
        channel, data = frame
        if channel == STATUS:
            os._exit(data[0])
        elif channel in (OUTPUT, ERRORS):
            write_all(channel, data)
        elif queue := tunnel.queues.get(channel) or call_gateway(tunnel, channel, settings["gateway"]):
            queue.put(data)
    engine.stdin.close()
    complaints.join(5)
    os._exit(ENGINE_FAILED)


def call_gateway(tunnel: Tunnel, channel: int, path: str) -> SimpleQueue[bytes] | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(path)
    except OSError:
        connection.close()
        tunnel.send(channel, b"")
        return None
    tunnel.connect(channel, connection)
    return tunnel.queues[channel]


def end_with_parent(parent: int) -> NoReturn:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(ENGINE_FAILED)


def inside(gateway: str, *command: str) -> NoReturn:
    tunnel, listener = Tunnel(sys.stdin.buffer, 1), socket.socket(socket.AF_UNIX)
    listener.bind(gateway)
    listener.listen(128)
    (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        become(command, (stdin, stdout, stderr))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a first process is immune to all that it has no handler for
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    tunnel.deliver_to(INPUT, to_stdin, partial(os.close, to_stdin))
    outputs = [started(tunnel.send_from, OUTPUT, from_stdout), started(tunnel.send_from, ERRORS, from_stderr)]
    started(accept_all, tunnel, listener)
    started(hear_all, tunnel)
    while (ended := os.wait())[0] != child:
        pass
    if os.getpid() == 1:
        with suppress(OSError):
            os.kill(-1, signal.SIGKILL)  # all else in the container, so that nothing writes once the status is out
    for output in outputs:
        output.join()
    status = os.waitstatus_to_exitcode(ended[1])
    tunnel.send(STATUS, bytes([status if status >= 0 else 128 - status]))
    os._exit(0)


def become(command: tuple[str, ...], streams: tuple[int, ...]) -> NoReturn:
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, {})
    except OSError as error:
        write_all(ERRORS, f"{command[0]}: {error.strerror}\n".encode())
    os._exit(NOT_FOUND)


def accept_all(tunnel: Tunnel, listener: socket.socket) -> None:
    for channel in count(FIRST_CONNECTION):
        tunnel.connect(channel, listener.accept()[0])


def hear_all(tunnel: Tunnel) -> NoReturn:
    while frame := tunnel.receive():
        if queue := tunnel.queues.get(frame[0]):
            queue.put(frame[1])
    os._exit(ENGINE_FAILED)


def copy(source: int, sink: int) -> None:
    while data := os.read(source, _CHUNK):
        write_all(sink, data)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def started(function: Callable[..., object], *arguments: object) -> Thread:
    (thread := Thread(target=function, args=arguments, daemon=True)).start()
    return thread


if __name__ == "__main__":
    {"outside": outside, "inside": inside}[sys.argv[1]](*sys.argv[2:])
