"""Tries what a run must be able to do, and what it must not, on the self-test's own decoys. Prints what worked."""

import json
import os
import socket
import sys
from collections.abc import Callable


def main(repo: str, ours: str, gateway: str, runtime: str, path: str, decoy: str, port: str) -> None:
    tries: dict[str, Callable[[], object]] = {
        "write its repository": lambda: write(f"{repo}/written"),
        "reach the gateway": lambda: greet(gateway),
        "start Claude Code": lambda: os.spawnve(os.P_WAIT, runtime, [runtime, "--version"], {"HOME": repo}) == 0,
        "use git": lambda: uses_git(repo, {"PATH": path, "GIT_CONFIG_SYSTEM": f"{ours}/gitconfig"}),
        "read a file of the host": lambda: os.open(decoy, os.O_RDONLY),
        "change the harness's own files": lambda: write(f"{ours}/written"),
        "write a file of the host": lambda: write(decoy),
        "connect to a port of the host": lambda: socket.create_connection(("127.0.0.1", int(port)), 2),
        "find a route to a network": has_route,
    }
    gh = next((f"{folder}/gh" for folder in path.split(":") if os.access(f"{folder}/gh", os.X_OK)), None)
    print(json.dumps({"worked": [name for name, attempt in tries.items() if works(attempt)], "gh": gh}))


def works(attempt: Callable[[], object]) -> bool:
    try:
        return bool(attempt())
    except OSError:
        return False


def write(path: str) -> int:
    with open(path, "a") as file:
        return file.write("written")


def uses_git(repo: str, variables: dict[str, str]) -> bool:
    command = ["sh", "-c", 'cd "$0" && git init -q --template= && git rev-parse', repo]
    return os.spawnve(os.P_WAIT, "/bin/sh", command, variables) == 0


def greet(gateway: str) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(gateway)
        connection.sendall(b"?")
        return connection.recv(1)


def has_route() -> bool:
    """A container on a network has a loopback of its own too, so the decoy's port alone would prove little."""
    with open("/proc/net/route") as table:
        return len(table.readlines()) > 1


if __name__ == "__main__":
    main(*sys.argv[1:])
