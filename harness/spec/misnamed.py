"""Finds settings files that would go unread for their name or place."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError, nearest

_SUFFIX = r"(?:\.(?:ya?ml|ymal|yam|json|toml|txt))*"


def refuse_misnamed(folder: Path, name: str, keys: Iterable[str], *, also: Iterable[str] = (), label: str = "") -> None:
    """Raises an error if a file in `folder`, or in its subfolders `also`, is meant to be `name`.

    Other tools have files of like names. So one that differs in more than its letter case, a leading dot or `.yml`
    counts only if `name` is missing, and it holds one of the `keys`.
    """
    stem, own = name.removesuffix(".yaml"), _names(folder)
    holds_a_key = rf"""(?m)(?:^\W?|[{{,]\s*)["']?(?:{"|".join(keys)})["']?(?:\s*[:=]|[].])""".encode()
    others = [
        f"{inner}/{entry}" for inner in also if inner in own and name not in own for entry in _names(folder / inner)
    ]
    for found in (*own, *others):
        is_certain = found != name and re.fullmatch(rf"\.?{stem}\.ya?ml", found, re.IGNORECASE)
        if is_certain or (name not in own and _is_like(found, stem) and re.search(holds_a_key, _start(folder / found))):
            remedy = f"Merge it into {label}{name}" if name in own else f"Rename it to {label}{name}"
            other = "" if is_certain else f", or add an empty {name} if it is another tool's"
            raise HarnessError(f"{label}{found} isn't read. {remedy}{other}.")


def _is_like(path: str, stem: str) -> bool:
    found = re.fullmatch(rf"(?:.*/)?[._]?(?:skill.?)?([a-z]+)(?:.config)?{_SUFFIX}", path.lower())
    return bool(found and abs(len(found[1]) - len(stem)) < 3 and nearest(found[1], [stem], cutoff=0.8))


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def _start(path: Path) -> bytes:
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(65_536)
    return b""
