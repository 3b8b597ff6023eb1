"""Files under a toolkit's .harness/, which no run can read."""

import codecs
import os
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.errors import HarnessError

STATE_FOLDER = ".harness"
FORMAT = 1
MAX_BYTES = 100_000_000

T = TypeVar("T")


class _Header(msgspec.Struct):
    format: int


def digest(*values: object) -> str:
    return sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]


def local_folder(root: Path, name: str) -> Path:
    """A folder of state that belongs to one machine, and so keeps itself out of git."""
    folder = root / STATE_FOLDER / name
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def read_bytes(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{label_of(path)} is not a file of at most {MAX_BYTES:,} bytes. Remove it.")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def read_state(path: Path, shape: type[T], remedy: str) -> T | None:
    data = read_bytes(path)
    return None if data is None else decode(data, shape, label_of(path), remedy)


def decode(data: bytes, shape: type[T], label: str, remedy: str) -> T:
    try:
        if (version := msgspec.json.decode(data, type=_Header).format) > FORMAT:
            raise HarnessError(f"{label} has format {version}, and this release reads up to {FORMAT}. Upgrade it.")
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if b"\n<<<<<<< " in b"\n" + data else error
        raise HarnessError(f"{label} is damaged ({cause}). {remedy}") from error


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def write_state(path: Path, value: object) -> None:
    write_atomically(path, f"{as_json(value)}\n".encode())


def write_atomically(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = path.with_name(f".{path.name}.pending")
    pending.unlink(missing_ok=True)
    with pending.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    pending.replace(path)


def label_of(path: Path) -> str:
    return STATE_FOLDER + path.as_posix().rpartition(STATE_FOLDER)[2]
