"""Files under a toolkit's .harness/, which no run can read."""

from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.storage import read_json, require_within, stored_json, write_atomically

STATE_FOLDER = ".harness"
FORMAT = 1

T = TypeVar("T")


def digest(*values: object) -> str:
    return sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]


def local_folder(root: Path, name: str) -> Path:
    """A folder of state that belongs to one machine, and so keeps itself out of git."""
    folder = require_within(root, f"{STATE_FOLDER}/{name}")
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def read_state(path: Path, shape: type[T], remedy: str) -> T | None:
    return read_json(path, shape, label=label_of(path), newest=FORMAT, remedy=remedy)


def write_state(path: Path, value: object) -> None:
    write_atomically(path, stored_json(value))


def label_of(path: Path) -> str:
    return STATE_FOLDER + path.as_posix().rpartition(STATE_FOLDER)[2]
