"""`harness check`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import CheckPreset, CheckProfile, Root, Skills
from harness.console import formats_in
from harness.formats import findings

if TYPE_CHECKING:
    Format = str
else:
    Format = formats_in(findings)


@listed(Task.VERIFY, 1, "harness check", "harness check --strict --format json")
def check(
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[Format, typer.Option("--format", help="The form of the report.")] = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    profile: CheckProfile = None,
    preset: CheckPreset = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Leave out the findings that `harness baseline` accepted.")
    ] = None,
    no_baseline: Annotated[bool, typer.Option("--no-baseline", help="Ignore the baseline in harness.yaml.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Make the repairs that are certain, and report the rest.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="With --fix: show the diff, and write nothing.")] = False,
) -> None:
    """Check that a toolkit loads, that all it names exists, and that its skills keep to their classes. Runs nothing."""
    from harness.commands import check as command

    if dry_run and not fix:
        raise typer.BadParameter("it shows what --fix would change, so give both.", param_hint="--dry-run")
    run = partial(command.fix, dry_run=dry_run) if fix else command.run
    accepted = baseline or not no_baseline
    raise typer.Exit(run(root, skills, output, strict=strict, profile=profile, preset=preset, baseline=accepted))
