"""What a person's own Claude Code starts in place of a shell, a hook or git. It has the recorder run the real thing."""

import json
import os
import signal
import socket
import sys
from typing import TYPE_CHECKING

REFUSED = 2  # which also blocks the call that a hook was asked about
# It waits for the recorder to close a pipe, as dying does too, and then ends all that the shell left running.
_SWEEPER = '(read _ <"$0"; kill -s KILL 0) >/dev/null 2>&1 & exec "$@"'


def relay(address: str, kind: str, words: list[str]) -> int:
    given = sys.stdin.buffer.readline() if kind in ("hook", "event") else b""
    order = {"kind": kind, "words": words, "cwd": os.getcwd(), "env": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        message = order | {"input": given.decode("latin-1"), "merged": os.path.sameopenfile(1, 2)}
        connection.sendall(json.dumps(message).encode() + b"\n")
        for news in map(json.loads, connection.makefile("rb")):
            if "status" in news:
                return int(news["status"])
            stream = sys.stdout if news["stream"] == 1 else sys.stderr
            stream.buffer.write(news["data"].encode("latin-1"))
            stream.flush()
    raise ConnectionError("the recorder hung up")


def stay(settings_path: str, command: str) -> None:
    """With no sandbox of ours, a shell call stays where Claude Code has put it, which is within its own."""
    if TYPE_CHECKING:
        from harness.record.inside.watch import note_start
    else:
        from watch import note_start

    with open(settings_path, encoding="utf-8") as file:
        settings = json.load(file)
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the shell would inherit that
        signal.signal(number, signal.SIG_DFL)
    shell = [settings["env"]["SHELL"], "-c", settings["preamble"] + command.replace(*settings["config"])]
    note_start(settings["log"], "shell", argv=shell)
    os.execve("/bin/sh", ["sh", "-c", _SWEEPER, settings["lifeline"], *shell], os.environ | settings["env"])


if __name__ == "__main__":
    place, kind, *words = sys.argv[1:]
    try:
        stay(place, *words) if kind == "stay" else sys.exit(relay(place, kind, words))
    except OSError as error:
        print(f"skill-harness is no longer recording, so nothing may run ({error})", file=sys.stderr)
        sys.exit(REFUSED)
