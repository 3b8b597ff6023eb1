"""Reports go to stdout, and all else to stderr."""

import os
from enum import StrEnum
from types import ModuleType

import typer


def formats_in(package: ModuleType) -> object:
    """The choices of `--format`: each module of the package is one."""
    names = sorted(file[:-3] for file in os.listdir(package.__path__[0]) if file.endswith(".py") and file[0] != "_")
    return StrEnum("Format", sorted(names, key=lambda name: name != "text"))


def show(report: str) -> None:
    typer.echo(report, color=False if os.environ.get("NO_COLOR") else None)


def note(text: str) -> None:
    typer.echo(text, err=True)
