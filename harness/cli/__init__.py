"""The command line. Commands import what they need when called, so that each starts quickly."""

import sys
from collections.abc import Sequence

import typer

from harness.cli import assert_, check, record
from harness.errors import ExitCode, HarnessError
from harness.report.terminal import printable

app = typer.Typer(
    help="Verify that Claude Code skills and agents keep their promises.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command("check")(check.check)
app.command("record")(record.record)
app.command("assert")(assert_.assert_)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="harness")
    except (HarnessError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(ExitCode.USAGE)
