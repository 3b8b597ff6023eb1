"""The command line. Only the command that is called gets imported, so that each starts quickly."""

import atexit
import gc
import keyword
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

# What is imported and parsed stays in use, and searching it for cycles took a quarter of the time.
gc.set_threshold(100_000)
# ruff: noqa: E402

import typer

from harness.cli import commands
from harness.cli.listing import FIRST_STEPS, Listing, examples_text
from harness.errors import ExitCode, HarnessError
from harness.report.terminal import printable


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # spares one last search at exit
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build_app(only=next(iter(arguments), None))(arguments, prog_name="harness")
    except (HarnessError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(ExitCode.USAGE)


def build_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, callback=_harness, epilog=examples_text(FIRST_STEPS)
    )
    files = os.listdir(commands.__path__[0])
    names = [file.removesuffix(".py").rstrip("_") for file in files if file.endswith(".py") and file[0] != "_"]
    listings = {name: _listing(name) for name in names if name == only or only not in names}
    for name, listing in sorted(listings.items(), key=lambda item: item[1].place):
        app.command(name, rich_help_panel=listing.task, epilog=examples_text(listing.examples))(listing.command)
    return app


def _listing(name: str) -> Listing:
    module = f"{name}_" if keyword.iskeyword(name) else name
    listing: Listing = getattr(import_module(f"{commands.__name__}.{module}"), module)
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
) -> None:
    """Verify that Claude Code skills and agents keep their promises.

    `check` reads them, `record` runs them and writes snapshots, and `assert` judges those. Start with `init`.
    """
