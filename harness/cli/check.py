"""`harness check`: what the toolkit's text shows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli._options import CheckPreset, CheckProfile, Root, Skills, Task, listed
from harness.console import note, one_line, plural, printable, show
from harness.errors import ExitCode
from harness.formats import findings
from harness.lint.engine import check_toolkit
from harness.lint.findings import CheckResult
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit

Format = Literal[*findings.FORMATS]  # type: ignore[valid-type]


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
) -> ExitCode:
    """Lint the toolkit's files. Runs nothing, and needs no key.

    It checks that they load, that all they name exists, and that skills keep to their classes.
    """
    if dry_run and not fix:
        raise typer.BadParameter("it shows what --fix would change, so give both.", param_hint="--dry-run")
    accepted = baseline or not no_baseline
    lint = partial(check_toolkit, names=skills, strict=strict, profile=profile, preset=preset, baseline=accepted)
    result = _fix(root, lint, output, dry_run=dry_run) if fix else lint(load_toolkit(root))
    if not dry_run or output != "text":
        show(findings.FORMATS[output](result))
    return result.exit_code


def _fix(root: Path, lint: Callable[[Toolkit], CheckResult], output: str, *, dry_run: bool) -> CheckResult:
    """Makes the repairs, and gives what remains. A dry run shows the diff, and checks the unchanged files."""
    from harness.lint.fixing import plan_repairs, write_repairs

    repairs = plan_repairs(root, lint)
    extent = f"{plural(repairs.edits, 'edit')} in {plural(len(repairs.files), 'file')}"
    if not dry_run:
        write_repairs(repairs)
        note(f"Made {extent}." if repairs.files else "Nothing can be repaired automatically.")
        return repairs.remaining
    result = lint(load_toolkit(root))
    for path, content in repairs.files.items():
        (show if output == "text" else note)(_diff(path, (result.root / path).read_bytes(), content))
    note(f"Would make {extent}. Nothing was written.")
    return result


def _diff(path: str, before: bytes, after: bytes) -> str:
    from difflib import unified_diff

    old, new = ([printable(line.decode(errors="replace")) for line in data.splitlines()] for data in (before, after))
    return "\n".join(unified_diff(old, new, f"a/{one_line(path)}", f"b/{one_line(path)}", lineterm=""))
