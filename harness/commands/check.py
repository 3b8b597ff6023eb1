"""`harness check`: what the toolkit's text shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.console.output import show_in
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
