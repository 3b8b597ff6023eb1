"""GitHub Actions' workflow commands."""

import os
from pathlib import Path

from harness.report.terminal import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(level: str, message: str, **properties: object) -> str:
    """`level` is error, warning or notice."""
    settings = ",".join(f"{key}={printable(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{level}{' ' if settings else ''}{settings}::{printable(message).translate(_IN_MESSAGE)}"


def in_workspace(root: Path | str, path: str) -> str:
    """GitHub takes paths from the top of the checkout, and the toolkit may be in a folder of it."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    whole = Path(root, path)
    return whole.relative_to(workspace).as_posix() if whole.is_relative_to(workspace) else path
