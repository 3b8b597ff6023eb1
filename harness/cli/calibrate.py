"""`harness calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import Jobs, Root, Skills, Task, TextOrJson, WhichSandbox, Yes, listed
from harness.console import Progress, show
from harness.errors import ExitCode
from harness.formats.recording import calibration_json, calibration_text
from harness.record import require_recording
from harness.toolkit.discovery import load_toolkit


@listed(Task.STRESS, 2, "harness calibrate --jobs 4", "harness calibrate --skill review --proofs")
def calibrate(
    root: Root = Path(),
    skills: Skills = None,
    proofs: Annotated[bool, typer.Option("--proofs", help="Play only the cases' own `proofs`.")] = False,
    output: TextOrJson = "text",
    jobs: Jobs = 1,
    sandbox: WhichSandbox = "auto",
    yes: Yes = False,
) -> ExitCode:
    """Play scripts that misbehave on purpose, to show that each broken promise would be caught. Free."""
    require_recording()
    from harness.record.calibrate import calibrate

    toolkit = load_toolkit(root)
    result = calibrate(toolkit, skills, jobs=jobs, sandbox=sandbox, progress=Progress(), only_proofs=proofs, yes=yes)
    show(calibration_json(result) if output == "json" else calibration_text(result))
    return result.exit_code
