"""Files that the harness keeps: JSON with a format version, written so that a kill leaves them whole."""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.errors import HarnessError

MAX_BYTES = 100_000_000

T = TypeVar("T")


class _Header(msgspec.Struct):
    format: int


def stored_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def format_of(document: bytes | str) -> int:
    """Read first, since a newer format need not fit today's shape. Raises ValueError or RecursionError."""
    return msgspec.json.decode(document, type=_Header).format


def has_conflict(data: bytes) -> bool:
    return re.search(rb"^<{7} ", data, re.MULTILINE) is not None


def read_json(path: Path, shape: type[T], *, label: str, newest: int, remedy: str) -> T | None:
    """None if there is no such file. `newest` is the highest format that this release reads."""
    data = _read(path, label)
    return None if data is None else _decode(data, shape, label, newest, remedy)


def read_json_lines(path: Path, shape: type[T], *, label: str, newest: int, remedy: str) -> list[T]:
    lines = enumerate((_read(path, label) or b"").splitlines(), 1)
    return [_decode(line, shape, f"{label}:{number}", newest, remedy) for number, line in lines if line.strip()]


def require_within(root: Path, relative: str) -> Path:
    if not (root / relative).resolve().is_relative_to(root.resolve()):
        raise HarnessError(
            f"{relative} leads out of the toolkit through a link, so nothing was written. Remove the link."
        )
    return root / relative


def require_writable(root: Path, relative: str) -> None:
    """For a file that is yet to be written, before work that would be lost."""
    folder = next(folder for folder in require_within(root, relative).parents if os.path.lexists(folder))
    if not folder.is_dir():
        raise HarnessError(f"{relative} can't be written, as {folder} isn't a folder. Move that away.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise HarnessError(f"{relative} can't be written. Make {folder} writable, or work in a copy of the toolkit.")


@contextmanager
def locked_folder(folder: Path, *, if_taken: str | None = None) -> Iterator[None]:
    """Waits for the lock, or raises the message `if_taken`. It leaves no file. Windows can't lock a folder, and runs
    none of the commands that spend, so there it does nothing."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if if_taken else 0))
        except BlockingIOError:
            raise HarnessError(if_taken) from None
        yield
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = path.with_name(f".{path.name}.pending")
    pending.unlink(missing_ok=True)
    try:
        write_durably(pending, data)
        with suppress(FileNotFoundError):
            pending.chmod(path.stat().st_mode)
        pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    """The path must be free, so nothing is written through a link."""
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path, label: str) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{label} is not a file of at most {MAX_BYTES:,} bytes. Remove it.")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def _decode(data: bytes, shape: type[T], label: str, newest: int, remedy: str) -> T:
    try:
        if (version := format_of(data)) > newest:
            problem = f"has format {version}, and this release reads up to {newest}"
            raise HarnessError(f"{label} {problem}. Upgrade skill-harness.")
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if has_conflict(data) else error
        raise HarnessError(f"{label} is damaged ({cause}). {remedy}") from error
