"""Writes files for users to read and edit."""

import os
from pathlib import Path

import yaml

from harness.errors import HarnessError


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML falls back to quotes where a block can't hold the text. The other line breaks need escapes.
        style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text.rstrip("\n") else None
        style = '"' if text.endswith("\n\n") or (text.endswith("\n") and not style) else style
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=float("inf"))


def scalar(text: str) -> str:
    """YAML for a text, on one line, and quoted only if it has to be."""
    style = None if text.isprintable() else '"'
    return yaml.safe_dump([text], default_style=style, allow_unicode=True, width=float("inf"))[2:].rstrip("\n")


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


def require_within(root: Path, relative: str) -> Path:
    if not (root / relative).resolve().is_relative_to(root):
        raise HarnessError(f"{relative} leads out of the toolkit through a link, so nothing was written there.")
    return root / relative


def newline_of(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"
