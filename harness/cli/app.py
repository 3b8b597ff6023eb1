"""The typer application. Only the command that is called gets imported, so that each starts quickly."""

import keyword
import os
from importlib import import_module
from typing import Annotated

import typer

from harness.cli import commands
from harness.cli.failure import DEBUG_FLAG
from harness.cli.listing import FIRST_STEPS, CommandListing, examples_text


def assemble(only: str | None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode="rich",
        pretty_exceptions_enable=False,
        callback=_harness,
        epilog=examples_text(FIRST_STEPS),
    )
    files = os.listdir(commands.__path__[0])
    names = [file.removesuffix(".py").rstrip("_") for file in files if file.endswith(".py") and file[0] != "_"]
    listings = {name: _listing(name) for name in names if name == only or only not in names}
    for name, listing in sorted(listings.items(), key=lambda item: item[1].place):
        app.command(name, rich_help_panel=listing.task, epilog=examples_text(listing.examples))(listing.command)
    return app


def _listing(name: str) -> CommandListing:
    module = f"{name}_" if keyword.iskeyword(name) else name
    listing: CommandListing = getattr(import_module(f"{commands.__name__}.{module}"), module)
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

    `check` reads them, `record` runs them and writes snapshots, and `assert` judges those. Start with `survey`.
    """
