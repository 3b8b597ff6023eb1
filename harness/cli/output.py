"""Reports go to stdout, and all else to stderr."""

import os

import typer


def show(report: str) -> None:
    typer.echo(report, color=False if os.environ.get("NO_COLOR") else None)


def note(text: str) -> None:
    typer.echo(text, err=True)
