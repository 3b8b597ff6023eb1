"""The command line."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

# What is imported and parsed stays in use, and searching it for cycles took a quarter of the time.
gc.set_threshold(100_000)
# ruff: noqa: E402

from harness.cli import shortcut
from harness.cli.failure import DEBUG_FLAG, report
from harness.console import redirect_as_utf8
from harness.errors import ExitCode

if TYPE_CHECKING:
    import typer

_ONLY_READ = frozenset({"check", "assert", "audit"})


def program() -> None:
    """The `harness` command. What only reads ends without freeing its objects, which takes a tenth of a check."""
    try:
        main()
    except SystemExit as end:
        if isinstance(end.code, int) and not _ONLY_READ.isdisjoint(sys.argv[1:2]):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError):  # its reader has gone
                    stream.flush()
            os._exit(end.code)
        raise


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # spares one last search at exit
    redirect_as_utf8()
    arguments = sys.argv[1:] if arguments is None else arguments
    # It may stand before the command or after it, but not after `--`.
    options = list(takewhile("--".__ne__, arguments))
    debug = DEBUG_FLAG in options
    arguments = [*(word for word in options if word != DEBUG_FLAG), *arguments[len(options) :]]
    try:
        if call := shortcut.call_for(arguments):
            sys.exit(shortcut.run(call))
        build_app(only=next(iter(arguments), None))(arguments, prog_name="harness")
    except Exception as error:
        report(error, debug=debug)
        sys.exit(ExitCode.USAGE)


def build_app(only: str | None = None) -> "typer.Typer":
    from harness.cli.app import assemble

    return assemble(only)
