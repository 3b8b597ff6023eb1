"""`harness baseline`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import CheckPreset, CheckProfile, Root, Skills, Task, listed
from harness.console import show
from harness.formats.findings import baseline_written
from harness.lint.engine import accept_findings
from harness.toolkit.discovery import load_toolkit


@listed(Task.START, 9, "harness baseline", "harness baseline --output ci/accepted.json")
def baseline(
    root: Root = Path(),
    skills: Skills = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The file to write. By default, the baseline in harness.yaml, or else harness-baseline.json.",
        ),
    ] = None,
    profile: CheckProfile = None,
    preset: CheckPreset = None,
) -> None:
    """Accept today's findings, so that `check` fails only on new ones."""
    show(baseline_written(accept_findings(load_toolkit(root), output, skills, profile=profile, preset=preset)))
