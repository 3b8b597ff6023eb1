"""Starts the plain calls that hooks and CI make without importing typer, which takes a sixth of their time.

Those are `check` and `assert`, with a root, `--format` and `--strict`. Any other call, and any mistake, goes to typer.
"""

import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from harness.console import format_names
from harness.errors import ExitCode
from harness.formats import assessment, findings

_COMMANDS = {"check": ("check", findings), "assert": ("assert_", assessment)}
_INTERRUPTED = 130


def call_for(arguments: Sequence[str]) -> partial[ExitCode] | None:
    if not arguments or arguments[0] not in _COMMANDS or "_HARNESS_COMPLETE" in os.environ:
        return None
    (command, formats), words = _COMMANDS[arguments[0]], iter(arguments[1:])
    options: dict[str, Any] = {}
    roots: list[str] = []
    for word in words:
        if word == "--format" and (name := next(words, None)) in format_names(formats):
            options["output"] = name
        elif word == "--strict" and command == "check":
            options["strict"] = True
        elif word.startswith("-") and word != "--":
            return None
        else:
            roots += words if word == "--" else [word]
    root, *others = roots or ["."]
    is_plain = not others and os.path.isdir(root) and os.access(root, os.R_OK)
    return partial(import_module(f"harness.commands.{command}").run, Path(root), **options) if is_plain else None


def run(call: partial[ExitCode]) -> int:
    """Ends as typer does on Ctrl-C, and when the reader of the report has gone."""
    try:
        return int(call())
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 1
