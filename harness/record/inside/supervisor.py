"""Offers Claude Code the gateway on loopback, and reports and ends what it leaves running."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.record.inside.link import call, connect
    from harness.record.inside.tracer import Tracer
else:
    from link import call, connect
    from tracer import Tracer

GRACE_SECONDS = 0.5


def supervise(
    runtime: int,
    listening: int,
    gateway: str,
    tracing: dict[str, Any],
    says_traced: int,
    ending_signals: tuple[int, ...],
) -> None:
    """`runtime` is the id of a child process. The signals have been held back since it started.

    It waits on the pipe `says_traced`, which gets a byte if the tracer has attached.
    """
    with suppress(OSError):
        call(gateway, "start", None)  # returns when it is this run's turn
    tracer = Tracer(lambda: ask_to_look(gateway))
    if tracing and sys.platform == "linux" and tracer.attach(runtime, tracing):
        os.write(says_traced, b".")
    os.close(says_traced)
    in_background(forward, socket.socket(fileno=listening), gateway)
    in_background(obey_stop, gateway, runtime)
    for number in ending_signals:
        signal.signal(number, lambda *_: end_all(runtime))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ending_signals)
    status = tracer.follow(until=runtime) or 0
    deadline = time.monotonic() + GRACE_SECONDS
    while (left := descendants()) and time.monotonic() < deadline:
        tracer.follow(until=None)
        time.sleep(0.005)
    commands = [command_line(pid) for pid in left if not tracer.is_the_runtimes(pid)]
    end_all(runtime)
    with suppress(OSError):
        call(gateway, "leftovers", commands)
    os._exit(os.waitstatus_to_exitcode(status) % 256)


def in_background(function: Callable[..., None], *arguments: object) -> None:
    Thread(target=function, args=arguments, daemon=True).start()


def ask_to_look(gateway: str) -> bool:
    """Has the recorder look at the files before a program starts. It answers whether it would look again."""
    with suppress(OSError, ValueError):
        return call(gateway, "look", None) is True
    return False


def obey_stop(gateway: str, runtime: int) -> None:
    """The call returns when the recorder wants the run ended, or has itself died."""
    with suppress(OSError):
        call(gateway, "stop", None)
    end_all(runtime)


def forward(listener: socket.socket, gateway: str) -> None:
    with suppress(OSError):
        while True:
            near, far = listener.accept()[0], connect(gateway)
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_background(pump, near, far)
            in_background(pump, far, near)


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            state, parent = file.read().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(name))
    found = list(children.get(os.getpid(), ()))
    for pid in found:
        found += children.get(pid, ())
    return found


def command_line(pid: int) -> list[str]:
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return os.fsdecode(file.read(4096)).rstrip("\0").split("\0")
    return ["a process"]


def end_all(runtime: int) -> None:
    with suppress(OSError):
        os.killpg(runtime, signal.SIGKILL)
    deadline = time.monotonic() + 5
    while (left := descendants()) and time.monotonic() < deadline:
        for pid in left:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
