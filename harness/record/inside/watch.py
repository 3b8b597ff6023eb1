"""Stands in front of a program where nothing can trace it, and leaves the notes that the tracer would."""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING or __package__:
    from harness.record.inside import notes
    from harness.record.inside.link import call
else:
    import notes
    from link import call

STARTER = "SKILL_HARNESS_STARTER"
NOT_FOUND = 127


def note(log: str, line: bytes) -> None:
    with open(log, "ab", buffering=0) as file:
        file.write(line)


def note_start(log: str, event: str, **facts: object) -> None:
    """Of this process, which is then the parent of all that it starts."""
    number = time.time_ns() * 100 + os.getpid() % 100
    note(log, notes.start(number, os.getpid(), "/dev/fd", event=event, **facts))
    os.environ[STARTER] = str(number)


def main(gateway: str, log: str, shim: str, *arguments: str) -> None:
    ours, name = os.path.split(shim)
    folders = os.get_exec_path()
    later = folders[folders.index(ours) + 1 if ours in folders else 0 :]
    if not (program := shutil.which(name, path=os.pathsep.join(folder for folder in later if folder != ours))):
        sys.exit(NOT_FOUND)
    looked = False
    with suppress(OSError):
        looked = call(gateway, "look", None) is not None
    if (child := os.fork()) == 0:
        facts = {"path": program, "argv": [name, *arguments], "folder": os.getcwd(), "cut": False, "looked": looked}
        note_start(log, "program", parent=int(os.environ.get(STARTER, 0)), **facts)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.execv("/usr/bin/env", ["env", program, *arguments])

    def pass_on(number: int, _: object) -> None:
        note(log, notes.line("signalled", pid=child))
        os.kill(child, number)

    for number in notes.STOPPING:
        signal.signal(number, pass_on)
    status = notes.status_of(os.waitpid(child, 0)[1])
    note(log, notes.end(child, status, notes.now()))
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
