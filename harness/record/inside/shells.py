"""Runs the shell calls and hooks of a Claude Code that is itself outside the sandbox. It takes that one's place under
the supervisor. Orders come on the input and news goes to the output, a line of JSON each, with bytes as Latin-1."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from select import select
from threading import Lock, Thread
from typing import IO, Any

CANNOT_START = 126
_writing = Lock()
_running: dict[int, int] = {}


def tell(**news: object) -> None:
    with _writing:
        print(json.dumps(news), flush=True)


def start(order: dict[str, Any]) -> None:
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            order["argv"],
            cwd=order["cwd"],
            env=os.environ | order["env"],
            stdin=pipe if order["input"] else subprocess.DEVNULL,
            stdout=pipe,
            stderr=subprocess.STDOUT if order["merged"] else pipe,
            start_new_session=True,
        )
    except OSError as error:
        tell(id=order["id"], stream=2, data=f"{error}\n")
        tell(id=order["id"], status=CANNOT_START)
        return
    _running[order["id"]] = process.pid
    if process.stdin:
        Thread(target=feed, args=(process.stdin, order["input"].encode("latin-1")), daemon=True).start()
    Thread(target=follow, args=(order["id"], process), daemon=True).start()


def feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:
        pipe.write(data)


def follow(number: int, process: "subprocess.Popen[bytes]") -> None:
    """A program that is left in the background holds the pipes open, so the call ends when its shell does."""
    streams = {pipe.fileno(): stream for stream, pipe in ((1, process.stdout), (2, process.stderr)) if pipe}

    def pass_on(seconds: float | None) -> None:
        for ready in select(list(streams), [], [], seconds)[0]:
            if not (data := os.read(ready, 1 << 20)):
                del streams[ready]
            elif number in _running:
                tell(id=number, stream=streams[ready], data=data.decode("latin-1"))

    while streams and process.poll() is None:
        pass_on(0.02)
    status = process.wait()
    pass_on(0)
    del _running[number]
    tell(id=number, status=status if status >= 0 else 128 - status)
    while streams:
        pass_on(None)


def main() -> None:
    tell(env=dict(os.environ))
    for order in map(json.loads, sys.stdin):
        if "argv" in order:
            start(order)
        else:
            with suppress(OSError, KeyError):
                os.killpg(_running[order["id"]], signal.SIGKILL)
    for group in list(_running.values()):
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
