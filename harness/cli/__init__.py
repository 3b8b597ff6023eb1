"""The command line."""

import atexit
import gc
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

# What is imported and parsed stays in use, and searching it for cycles took a quarter of the time.
gc.set_threshold(100_000)
# ruff: noqa: E402

from harness.cli import shortcut
from harness.console.text import printable
from harness.errors import ExitCode, HarnessError

if TYPE_CHECKING:
    import typer


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # spares one last search at exit
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if call := shortcut.call_for(arguments):
            sys.exit(shortcut.run(call))
        build_app(only=next(iter(arguments), None))(arguments, prog_name="harness")
    except (HarnessError, OSError) as error:
        print(f"error: {_explained(error)}", file=sys.stderr)
        sys.exit(ExitCode.USAGE)


def build_app(only: str | None = None) -> "typer.Typer":
    from harness.cli.app import assemble

    return assemble(only)


def _explained(error: Exception) -> str:
    """A CI runner takes these marks for commands, and a message can quote a file."""
    text = printable(str(error)).replace("##[", "## [")
    text = re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text)
    if isinstance(error, OSError):
        return f"{text}. Check that the path exists, that you have access, and that the disk has room."
    return text
