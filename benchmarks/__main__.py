"""`python -m benchmarks NAME`."""

import typer

import benchmarks
from benchmarks.check import check
from benchmarks.commands import commands
from benchmarks.cost import cost
from benchmarks.edits import edits
from benchmarks.growth import growth
from benchmarks.record import bare, calls, container, github, record
from benchmarks.survey import survey

app = typer.Typer(help=benchmarks.__doc__, add_completion=False)
for benchmark in (check, growth, commands, record, calls, container, github, edits, cost, survey):
    app.command()(benchmark)
app.command(hidden=True)(bare)
app()
