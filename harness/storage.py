"""Reads text, and keeps our own files: JSON with a format version, written so that a kill leaves it whole."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.errors import HarnessError

MAX_BYTES = 100_000_000
STATE_FOLDER = ".harness"

T = TypeVar("T")


class Damaged(HarnessError):
    """A stored file can't be used. The message says why."""


class NewerFormat(Damaged):
    """A later release wrote the file, so it must not be replaced."""


class Conflicted(Damaged):
    """Git left the marks of a merge conflict in the file."""


class _Header(msgspec.Struct):
    format: int | None = None
    version: int | None = None
    """A baseline's word for it."""


def read_text(source: Path | bytes, errors: str = "strict") -> str:
    """Reads a file or its content as UTF-8, with no BOM and with LF for each line ending.

    A file that is edited in place is read as bytes instead, so that it keeps both.
    """
    with TextIOWrapper(source.open("rb") if isinstance(source, Path) else BytesIO(source), "utf-8-sig", errors) as file:
        return file.read()


def stored_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def format_of(document: bytes | str) -> int:
    """The version of a document, which need not fit today's shape. Raises ValueError or RecursionError."""
    header = msgspec.json.decode(document, type=_Header)
    if (version := header.version if header.format is None else header.format) is None:
        raise ValueError("it names no format")
    return version


def has_conflict(data: bytes) -> bool:
    return re.search(rb"^<{7} ", data, re.MULTILINE) is not None


def read(path: Path, shape: type[T], *, newest: int, remedy: str = "", label: str | None = None) -> T | None:
    """Reads a JSON file of a format up to `newest`, or gives None if there is no such file. Raises Damaged."""
    data = _read(path, label := label or label_of(path))
    return None if data is None else _decode(data, shape, label, newest, remedy)


def read_lines(root: Path, name: str, shape: type[T], *, newest: int, remedy: str) -> list[T]:
    """Reads a file with one JSON document on each line. Raises Damaged."""
    lines = enumerate((_read(root / name, name) or b"").splitlines(), 1)
    filled = ((number, line) for number, line in lines if read_text(line, "replace").strip())
    return [_decode(line, shape, f"{name}:{number}", newest, remedy) for number, line in filled]


def write(path: Path, value: object) -> None:
    write_atomically(path, stored_json(value))


def local_folder(root: Path, name: str) -> Path:
    """Makes a folder for state that belongs to one machine, and keeps it out of git."""
    folder = require_within(root, f"{STATE_FOLDER}/{name}")
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def label_of(path: Path) -> str:
    """Names a file of the state folder from the toolkit's root, and any other in full."""
    _, folder, rest = path.as_posix().rpartition(f"{STATE_FOLDER}/")
    return folder + rest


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


def write_atomically(path: Path, data: bytes, *, follow_link: bool = False) -> None:
    with updating(path, follow_link=follow_link) as replace:
        replace(data)


@contextmanager
def updating(path: Path, *, follow_link: bool = False) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that replaces the file, once. A kill or a full disk leaves the old file or the new one.

    Other writers wait until the block ends, so what is read in it stays true.
    """
    if follow_link and path.exists() and not path.is_file():
        yield path.write_bytes  # such as /dev/stdout
        return
    target = path.resolve() if follow_link else path
    pending, is_written = target.with_name(f".{target.name[:50]}.pending"), False

    def replace(data: bytes) -> None:
        nonlocal is_written
        try:
            write_durably(pending, data, mode="wb")
            with suppress(FileNotFoundError):
                pending.chmod(target.stat().st_mode)
            pending.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        is_written = True

    target.parent.mkdir(parents=True, exist_ok=True)
    with _held(pending):
        try:
            yield replace
        finally:
            if not is_written:  # or the name may be the next writer's by now
                pending.unlink(missing_ok=True)


@contextmanager
def _held(pending: Path) -> Iterator[None]:
    """The pending file is its own lock, so none is left behind. Windows has no such lock."""
    if pending.is_symlink():
        pending.unlink()
    if sys.platform == "win32":
        yield
        return
    import fcntl

    while True:
        with open(os.open(pending, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                is_current = os.path.samestat(os.fstat(file.fileno()), pending.lstat())
            except FileNotFoundError:  # the writer before has renamed it
                continue
            if is_current:
                yield
                return


def write_durably(path: Path, data: bytes, mode: str = "xb") -> None:
    """By default the path must be free, so nothing is written through a link."""
    with path.open(mode) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path, label: str) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise Damaged(f"{label} is not a file of at most {MAX_BYTES:,} bytes. Remove it.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise Damaged(f"{label} can't be read ({error.strerror}).") from error


def _decode(data: bytes, shape: type[T], label: str, newest: int, remedy: str) -> T:
    try:
        text = read_text(data)
        if (version := format_of(text)) > newest:
            problem = f"has format {version}, which is newer than the {newest} that this release reads"
            raise NewerFormat(f"{label} {problem}. Upgrade skill-harness.")
        return msgspec.json.decode(text, type=shape)
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if has_conflict(data) else error
        raise Damaged(f"{label} is damaged ({cause}). {remedy}".rstrip()) from error


def parse_json(text: str, shape: Any) -> Any:
    """Parses JSON that a person wrote, or raises ValueError or RecursionError.

    The error gives the line, as msgspec locates a slip by its byte, which no editor shows.
    """
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        problem, place = re.split(r" \(byte |$", str(error))[:2]
        before = text.encode()[: int(place.rstrip(")"))] if place else text.rstrip().encode()
        line = before.count(b"\n") + 1
        raise ValueError(f"line {line}: {problem}" if text.strip() else "it is empty") from error
