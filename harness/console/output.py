"""Reports go to stdout, and all else to stderr."""

import os
import sys
from enum import StrEnum
from importlib import import_module
from io import TextIOWrapper
from types import ModuleType
from typing import TextIO

from harness.console.text import unstyled


def format_names(package: ModuleType) -> list[str]:
    """Each module of the package is a format."""
    names = sorted(file[:-3] for file in os.listdir(package.__path__[0]) if file.endswith(".py") and file[0] != "_")
    return sorted(names, key=lambda name: name != "text")


def formats_in(package: ModuleType) -> object:
    """The choices of `--format`."""
    return StrEnum("Format", format_names(package))


def show_in(package: ModuleType, format_name: str, result: object) -> None:
    show(import_module(f"{package.__name__}.{format_name}").render(result))


def redirect_as_utf8() -> None:
    """Windows gives a pipe or a file an old code page, in which a report would be no valid JSON or Markdown."""
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8")


def show(report: str) -> None:
    _write(report, sys.stdout)


def note(text: str) -> None:
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO | None) -> None:
    if stream is None:
        return  # it was closed before we started
    encoding = getattr(stream, "encoding", None) or "utf-8"  # a caller can redirect it to anything with `write`
    text = text if getattr(stream, "isatty", bool)() and not os.environ.get("NO_COLOR") else unstyled(text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
