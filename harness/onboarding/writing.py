"""Writes files for users to read and edit."""

import os
from pathlib import Path


def create(path: Path, text: str) -> bool:
    """False if something is there already."""
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(text.encode())
    return True


def append(path: Path, paragraph: str) -> None:
    """After a blank line, and with the line endings that the file has."""
    old = path.read_bytes() if path.exists() else b""
    gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
    with path.open("ab") as file:
        file.write((gap + paragraph).encode().replace(b"\n", newline_of(old)))


def newline_of(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"
