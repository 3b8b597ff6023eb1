"""`harness check`: what the toolkit's text shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.console import note, one_line, plural, printable, show, show_in
from harness.errors import ExitCode
from harness.formats import findings
from harness.lint.engine import check_toolkit
from harness.lint.findings import CheckResult
from harness.toolkit.discovery import load_toolkit


def check(root: Path, skills: Sequence[str] | None = None, **options: Any) -> CheckResult:
    """The options are those of `check_toolkit`."""
    return check_toolkit(load_toolkit(root), skills, **options)


def run(root: Path, skills: Sequence[str] | None = None, output: str = "text", **options: Any) -> ExitCode:
    result = check(root, skills, **options, fork=True)
    show_in(findings, output, result)
    return result.exit_code


def fix(root: Path, skills: Sequence[str] | None, output: str, *, dry_run: bool, **options: Any) -> ExitCode:
    """Reports what remains. A dry run shows the diff, and ends as a plain check of the unchanged files would."""
    from harness.lint.fixing import plan_repairs, write_repairs

    repairs = plan_repairs(root, lambda toolkit: check_toolkit(toolkit, skills, **options))
    extent = f"{plural(repairs.edits, 'edit')} in {plural(len(repairs.files), 'file')}"
    if not dry_run:
        write_repairs(repairs)
        note(f"Made {extent}." if repairs.files else "Nothing can be repaired automatically.")
        show_in(findings, output, repairs.remaining)
        return repairs.remaining.exit_code
    result = check(root, skills, **options)
    for path, content in repairs.files.items():
        (show if output == "text" else note)(_diff(path, (result.root / path).read_bytes(), content))
    note(f"Would make {extent}. Nothing was written.")
    if output != "text":
        show_in(findings, output, result)
    return result.exit_code


def _diff(path: str, before: bytes, after: bytes) -> str:
    from difflib import unified_diff

    old, new = ([printable(line.decode(errors="replace")) for line in data.splitlines()] for data in (before, after))
    return "\n".join(unified_diff(old, new, f"a/{one_line(path)}", f"b/{one_line(path)}", lineterm=""))
