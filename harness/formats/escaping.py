"""Keeps other people's text as text, in GitHub's Markdown and in its workflow commands."""

import os
import re
from pathlib import Path

from harness.console import one_line, printable


def code(text: str) -> str:
    """A code span is the one place where nothing is a link, a mention, an issue number or HTML."""
    text = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def cell(markdown: str) -> str:
    """A table is split at pipes before code spans are read."""
    return markdown.replace("|", "\\|")


def block(lines: list[str]) -> str:
    text = "\n".join(map(one_line, lines))
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{text}\n{fence}"


_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(level: str, message: str, **properties: object) -> str:
    """`level` is error, warning or notice.

    GitHub shows ten of each level for a step. The rest are only in the log, which has the message and no property.
    """
    settings = ",".join(f"{key}={printable(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{level}{' ' if settings else ''}{settings}::{printable(message).translate(_IN_MESSAGE)}"


def in_workspace(root: Path | str, path: str) -> str:
    """The path from the top of the repository, with links resolved: a forge shows nothing at a path through one."""
    top = _top(Path(root).resolve())
    whole = Path(os.path.realpath(Path(root, path)))
    return whole.relative_to(top).as_posix() if whole.is_relative_to(top) else path


def _top(root: Path) -> Path:
    """A checkout can be in a folder of the workspace. If the workspace is one too, it wins over a submodule."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    checkouts = [folder for folder in (root, *root.parents) if (folder / ".git").exists()]
    return checkouts[0] if checkouts and workspace not in checkouts else workspace
