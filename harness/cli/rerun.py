"""`harness rerun`."""

from pathlib import Path

from harness.cli._options import Jobs, Root, Skills, Task, TextOrJson, WhichSandbox, Yes, listed
from harness.console import Progress, as_json, show
from harness.errors import ExitCode
from harness.formats.recording import rerun_text
from harness.record import require_recording
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


@listed(Task.STRESS, 1, "harness rerun --jobs 4", "harness rerun --skill review")
def rerun(
    root: Root = Path(),
    skills: Skills = None,
    output: TextOrJson = "text",
    jobs: Jobs = 1,
    sandbox: WhichSandbox = "auto",
    yes: Yes = False,
) -> ExitCode:
    """Replay the recorded runs, to catch a changed script, hook or runtime. Free, and stores nothing."""
    require_recording()
    from harness.record.replay import rerun

    result = rerun(Project(load_toolkit(root)), skills, jobs=jobs, sandbox=sandbox, progress=Progress(), yes=yes)
    show(as_json(result) if output == "json" else rerun_text(result))
    return result.exit_code
