"""GitHub Actions' workflow commands."""

import os
from pathlib import Path

from harness.console.text import printable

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
