"""Short digests of files and values. A byte order mark and line endings don't count, and no file is held whole."""

import codecs
import os
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain

import msgspec

PIECE_BYTES = 2**20

StrPath = str | os.PathLike[str]


def with_unix_newlines(data: bytes) -> bytes:
    """Git's own test for a binary file is a NUL byte."""
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def unix_pieces(path: StrPath) -> Iterator[bytes]:
    """A file as `with_unix_newlines` would give it, in pieces. One of ordinary size is a single piece."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size < PIECE_BYTES:
            yield with_unix_newlines(file.read())
            return
        is_text = not any(b"\0" in piece for piece in iter(lambda: file.read(PIECE_BYTES), b""))
        file.seek(0)
        while piece := file.read(PIECE_BYTES):
            if is_text and piece.endswith(b"\r") and file.peek(1).startswith(b"\n"):
                piece += file.read(1)
            yield piece.replace(b"\r\n", b"\n") if is_text else piece


def file_digest(path: StrPath, *, final_newline: bool = True) -> str:
    """Raises OSError. Without `final_newline`, it doesn't count how many newlines end the file."""
    pieces = unix_pieces(path)
    first = next(pieces).removeprefix(codecs.BOM_UTF8)
    if not final_newline and (second := next(pieces, None)) is None:
        return digest([first.rstrip(b"\n"), b"\n"])
    return digest(chain([first], [] if final_newline else [second or b""], pieces))


def value_digest(value: object, *, keep_order: bool = False) -> str:
    """The order of fields and keys counts only with `keep_order`."""
    return digest([msgspec.json.encode(value, order=None if keep_order else "sorted")])


def digest(pieces: Iterable[bytes]) -> str:
    whole = sha256()
    for piece in pieces:
        whole.update(piece)
    return whole.hexdigest()[:16]
