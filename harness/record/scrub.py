"""Keeps secrets and this machine's paths out of what is stored, and puts back what a replay needs."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class Scrubber:
    def __init__(self, reversible: Mapping[str, str], one_way: Mapping[str, str]) -> None:
        """Both map what is real to what stands for it."""
        self._reversible, self._one_way = dict(reversible), dict(one_way)

    def add(self, real: str, placeholder: str) -> None:
        self._reversible[real] = placeholder

    def text(self, text: str) -> str:
        return _replace(self._one_way | self._reversible, text).encode("utf-8", "replace").decode()

    def value(self, value: T) -> T:
        return msgspec.convert(_map_text(msgspec.to_builtins(value), self.text), type(value))

    def restored(self, value: Any) -> Any:
        table = {placeholder: real for real, placeholder in self._reversible.items()}
        return _map_text(value, lambda text: _replace(table, text))


def spellings(root: Path, placeholder: str) -> dict[str, str]:
    """What to replace of a folder's path. One as short as /app or /root is in much text by chance, and tells nothing
    of its owner, so it is replaced only where it leads to this machine's programs."""
    if len(root.parts) > 2:
        return {str(root): placeholder}
    programs = map(Path, (*os.get_exec_path(), sys.base_prefix))
    names = {folder.parts[2] for folder in programs if root in folder.parents}
    return {f"{root}/{name}": f"{placeholder}/{name}" for name in names}


def _replace(table: Mapping[str, str], text: str) -> str:
    present = sorted((key for key in table if key in text), key=len, reverse=True)
    # /home/al is not in /home/alice, /home/al.bak, src/home/al or ${PREFIX}/home/al.
    patterns = [
        rf"(?<![\w.~*}})]){re.escape(key)}(?![\w-]|\.\w)" if key[0] == "/" else re.escape(key) for key in present
    ]
    return re.sub("|".join(patterns), lambda match: table[match[0]], text) if present else text


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): _map_text(item, change) for key, item in value.items()}
    return [_map_text(item, change) for item in value] if isinstance(value, list | tuple) else value
