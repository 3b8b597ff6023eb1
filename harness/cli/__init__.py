"""The command line. Each module here whose name starts with a letter is the command of that name.

Only the command that is called gets imported, so that each starts quickly. `--help` imports them all, so a command
imports what needs the `record` extra inside its functions.
"""

import gc
import keyword
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import Annotated

# What is imported and parsed stays in use, and searching it for cycles took a quarter of the time.
gc.set_threshold(100_000)
# ruff: noqa: E402

import typer

from harness.cli._failure import DEBUG_FLAG, print_error
from harness.cli._options import CommandListing, Task
from harness.console import redirect_as_utf8
from harness.errors import ExitCode

_FIRST_STEPS = (
    "harness survey  # judge the runs that you already have",
    "harness init  # set up the toolkit in this folder",
    "harness new case review  # give the skill `review` a case",
    "harness try review  # record it in your own Claude Code",
    "harness record  # or, with a key, record unattended",
    "harness assert  # judge the snapshots, as CI does",
    "harness record --help  # a command's options and examples",
)


def program(arguments: Sequence[str] | None = None) -> None:
    """Runs `main` as the whole of a process."""
    redirect_as_utf8()
    try:
        main(arguments)
    finally:
        gc.freeze()  # spares one last search for cycles at exit


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command, and raises SystemExit with its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # It may stand before the command or after it, but not after `--`.
    options = list(takewhile("--".__ne__, arguments))
    debug = DEBUG_FLAG in options
    arguments = [*(word for word in options if word != DEBUG_FLAG), *arguments[len(options) :]]
    try:
        build_app(only=next(iter(arguments), None))(arguments, prog_name="harness")
    except Exception as error:
        print_error(error, debug=debug)
        sys.exit(ExitCode.USAGE)


def build_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode="rich",
        pretty_exceptions_enable=False,
        callback=_harness,
        result_callback=_exit,
        epilog=_examples_text(_FIRST_STEPS),
    )
    files = os.listdir(__path__[0])
    names = [file.removesuffix(".py").rstrip("_") for file in files if file.endswith(".py") and file[0] != "_"]
    listings = [(name, _listing(name)) for name in names if name == only or only not in names]
    for name, listing in sorted(listings, key=lambda item: (list(Task).index(item[1].task), item[1].rank)):
        app.command(name, rich_help_panel=listing.task, epilog=_examples_text(listing.examples))(listing.command)
    return app


def _listing(name: str) -> CommandListing:
    module = f"{name}_" if keyword.iskeyword(name) else name
    listing: CommandListing = getattr(import_module(f"{__name__}.{module}"), module)
    return listing


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"skill-harness {version('skill-harness')}")
        raise typer.Exit


def _harness(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option(DEBUG_FLAG, help="With any command: show where an error arose.")] = False,
) -> None:
    """Verify that Claude Code skills and agents keep their promises.

    `check` reads them, `try` or `record` runs them and writes snapshots, and `assert` judges those.
    """


def _exit(code: ExitCode | None, **_options: object) -> None:
    raise typer.Exit(code or ExitCode.OK)


def _examples_text(examples: Sequence[str]) -> str:
    """One to a line, with the comments in a column."""
    parts = [example.partition("  # ") for example in examples]
    width = max((len(command) for command, _, comment in parts if comment), default=0)
    lines = (f"{command:{width}}  [dim]# {comment}[/]" if comment else command for command, _, comment in parts)
    return "\n  ".join(["[bold]Examples[/]", *lines])
