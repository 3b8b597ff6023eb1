"""The lines that the tracer, or the shims where there is none, add to git's trace."""

import json
import os
import signal
import stat
import sys
import time
from contextlib import suppress

# Linux dates a file's change by CLOCK_REALTIME_COARSE, which Python has no name for.
_CLOCK_OF_FILES = 5 if sys.platform == "linux" else time.CLOCK_REALTIME
STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def line(event: object, **facts: object) -> bytes:
    return json.dumps({"event": f"harness-{event}", **facts}, separators=(",", ":")).encode() + b"\n"


def start(number: int, pid: int, descriptors: str, /, **facts: object) -> bytes:
    """`descriptors` is the folder that shows the process's open files."""
    pipes = [0, 0]
    for stream in (0, 1):
        with suppress(OSError):
            found = os.stat(f"{descriptors}/{stream}")
            pipes[stream] = found.st_ino if stat.S_ISFIFO(found.st_mode) else 0
    return line(**facts, number=number, pid=pid, pipes=pipes)


def now() -> int:
    return time.clock_gettime_ns(_CLOCK_OF_FILES)


def end(pid: int, status: int, at: int) -> bytes:
    return line("ended", pid=pid, status=status, at=at)


def status_of(wait_status: int) -> int:
    """As a shell gives it."""
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code
