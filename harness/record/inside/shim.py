"""Stands in for a program: reports the call, then answers as told or hands over to the real one."""

import os
import signal
import sys
from contextlib import suppress
from select import select
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.record.inside.link import call
else:
    from link import call

MAX_PAYLOAD = 2_000_000
INPUT_WAIT_SECONDS = 2
SEND_THEIR_INPUT = ("mail", "sendmail", "ssh")
TRIED = "SKILL_HARNESS_TRIED"
ANSWERING = "SKILL_HARNESS_ANSWERING"
taken_input = bytearray()


def payload(arguments: tuple[str, ...]) -> str:
    """What a call such as `gh issue create --body-file -` or `curl -d @notes.txt` would have sent."""
    data = b""
    for name in dict.fromkeys(word.rpartition("=")[2].removeprefix("@") for word in arguments):
        with suppress(OSError):
            if name in ("-", "/dev/stdin"):
                data += standard_input()
            elif os.path.isfile(name):
                with open(name, "rb") as file:
                    data += file.read(MAX_PAYLOAD)
        if len(data) >= MAX_PAYLOAD:
            break
    return data.decode("latin-1")


def standard_input() -> bytes:
    """A dash can also mean the output, and then the input may be open without ever ending."""
    data = b""
    while len(data) < MAX_PAYLOAD and select([0], [], [], INPUT_WAIT_SECONDS)[0] and (more := os.read(0, 1 << 16)):
        data += more
    taken_input.extend(data)
    return data


def leave_files(files: dict[str, str]) -> None:
    for name, text in files.items():
        path = os.path.expanduser(os.path.expandvars(name))
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)


def become_script(script: str, name: str, arguments: tuple[str, ...], answering: list[str]) -> None:
    if taken_input:
        source, sink = os.pipe()
        if os.fork() == 0:
            os.close(source)
            os.dup2(sink, 1)
            os.write(1, taken_input)
            while more := os.read(0, 1 << 16):
                os.write(1, more)
            os._exit(0)
        os.dup2(source, 0)
    shell, variables = os.environ.get("SHELL", "/bin/sh"), {**os.environ, ANSWERING: " ".join([*answering, name])}
    os.execve(shell, [shell, "-c", script, name, *arguments], variables)


def hand_over(shim: str, arguments: tuple[str, ...]) -> None:
    """To the next program of this name. A toolkit's own shim may find ours in turn, so each is tried only once."""
    ours, name = os.path.split(shim)
    folders, tried = os.get_exec_path(), os.environ.pop(TRIED, "").split(os.pathsep)
    world = os.path.dirname(os.path.dirname(ours)) + os.sep
    for folder in folders[folders.index(ours) + 1 if ours in folders else 0 :]:
        program = os.path.abspath(os.path.join(folder, name))
        is_program = os.path.isfile(program) and os.access(program, os.X_OK)
        if is_program and program not in tried and not os.path.samefile(program, shim):
            further = {TRIED: os.pathsep.join([*tried, program])} if program.startswith(world) else {}
            os.execve(program, [program, *arguments], {**os.environ, **further})


def main(gateway: str, shim: str, *arguments: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the real program would inherit that
    name = os.path.basename(shim)
    answering = os.environ.pop(ANSWERING, "").split()
    if stub := call(gateway, "handed-on" if name in answering else "program", [name, *arguments]):
        if text := payload((*arguments, "-") if name in SEND_THEIR_INPUT else arguments):
            call(gateway, "payload", {"argv": [name, *arguments], "text": text})
        try:
            leave_files(stub["writes"])
        except OSError as error:
            sys.exit(f"{name}: {error}")
        print(stub["stdout"], end="", flush=True)
        print(stub["stderr"], end="", flush=True, file=sys.stderr)
        if stub["run"]:
            become_script(stub["run"], name, arguments, answering)
        sys.exit(stub["exit"])
    hand_over(shim, arguments)
    print(f"{name}: command not found", file=sys.stderr)
    sys.exit(127)


if __name__ == "__main__":
    main(*sys.argv[1:])
