"""Writes files for users to read and edit."""

import os
from pathlib import Path

from harness.storage import updating


def create(path: Path, text: str) -> bool:
    """False if something is there already."""
    if os.path.lexists(path):
        return False
    with updating(path) as write:
        if is_free := not os.path.lexists(path):
            write(text.encode())
    return is_free


def append(path: Path, paragraph: str) -> None:
    """After a blank line, and with the line endings that the file has."""
    with updating(path, follow_link=True) as write:
        old = path.read_bytes() if path.exists() else b""
        gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
        write(old + (gap + paragraph).encode().replace(b"\n", newline_of(old)))


def newline_of(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"
