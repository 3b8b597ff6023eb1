"""`harness calibrate`."""

from pathlib import Path

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Jobs, NoSandbox, Root, Skills, TextOrJson, WhichSandbox
from harness.console import show
from harness.jsontext import as_json
from harness.spec.sandbox_choice import sandbox_choice


@listed(Task.STRESS, 2, "harness calibrate --jobs 4")
def calibrate(
    root: Root = Path(),
    skills: Skills = None,
    output: TextOrJson = "text",
    jobs: Jobs = 1,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
) -> None:
    """Run a saboteur against each contract in force, to show that a broken promise would be caught. Free."""
    from harness.console import Progress
    from harness.record.calibrate import calibrate, render_text
    from harness.toolkit.discovery import load_toolkit

    result = calibrate(
        load_toolkit(root), skills, jobs=jobs, sandbox=sandbox_choice(sandbox, no_sandbox), progress=Progress()
    )
    if output == "json":
        show(as_json(result, killed=result.killed, total=result.total, kill_rate=result.kill_rate))
    else:
        show(render_text(result))
    raise typer.Exit(result.exit_code)
