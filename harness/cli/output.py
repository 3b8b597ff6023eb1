"""Reports go to stdout, and all else to stderr."""

import json
import os

import msgspec
import typer


def show(report: str) -> None:
    typer.echo(report, color=False if os.environ.get("NO_COLOR") else None)


def show_json(result: object, **more: object) -> None:
    typer.echo(json.dumps(msgspec.to_builtins(result) | more, indent=2))


def note(text: str) -> None:
    typer.echo(text, err=True)
