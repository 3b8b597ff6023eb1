"""`harness calibrate`."""

from pathlib import Path

from harness.cli._options import Jobs, Root, Skills, Task, TextOrJson, WhichSandbox, listed
from harness.console import Progress, show
from harness.errors import ExitCode
from harness.formats.recording import calibration_json, calibration_text
from harness.record import require_recording
from harness.toolkit.discovery import load_toolkit


@listed(Task.STRESS, 2, "harness calibrate --jobs 4")
def calibrate(
    root: Root = Path(),
    skills: Skills = None,
    output: TextOrJson = "text",
    jobs: Jobs = 1,
    sandbox: WhichSandbox = "auto",
) -> ExitCode:
    """Run a saboteur against each contract in force, to show that a broken promise would be caught. Free."""
    require_recording()
    from harness.record.calibrate import calibrate

    result = calibrate(load_toolkit(root), skills, jobs=jobs, sandbox=sandbox, progress=Progress())
    show(calibration_json(result) if output == "json" else calibration_text(result))
    return result.exit_code
