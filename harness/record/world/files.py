"""Puts files into a world, alike on every machine."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.evidence.digests import unix_pieces


def write_file(target: Path, data: bytes, *, executable: bool = False) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    target.write_bytes(data)
    target.chmod(0o755 if executable else 0o644)


def write_link(target: Path, destination: Path | str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    target.symlink_to(destination)


def copy_file(source: Path, target: Path, replacements: Mapping[str, str] | None = None) -> None:
    """Copies with Unix line ends, since those of a checkout differ between machines."""
    if source.is_symlink():
        write_link(target, source.readlink())
        return
    pieces: Iterable[bytes] = unix_pieces(source)
    for old, new in (replacements or {}).items():  # only a fixture has these, and its size is limited
        pieces = [b"".join(pieces).replace(old.encode(), new.encode())]
    write_file(target, b"", executable=bool(source.stat().st_mode & 0o100))
    with target.open("wb") as file:
        file.writelines(pieces)
