"""`harness rerun`."""

from pathlib import Path

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import Jobs, NoSandbox, Root, Skills, TextOrJson, WhichSandbox, Yes
from harness.console import show
from harness.jsontext import as_json
from harness.spec.sandbox_choice import sandbox_choice


@listed(Task.STRESS, 1, "harness rerun --jobs 4", "harness rerun --skill review")
def rerun(
    root: Root = Path(),
    skills: Skills = None,
    output: TextOrJson = "text",
    jobs: Jobs = 1,
    sandbox: WhichSandbox = "auto",
    no_sandbox: NoSandbox = False,
    yes: Yes = False,
) -> None:
    """Play the committed tapes again, to catch a changed script, hook or runtime. Free, and stores nothing."""
    from harness.console import Progress
    from harness.record.replay import render_text, rerun
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.project import Project

    result = rerun(
        Project(load_toolkit(root)),
        skills,
        jobs=jobs,
        sandbox=sandbox_choice(sandbox, no_sandbox),
        progress=Progress(),
        yes=yes,
    )
    show(as_json(result) if output == "json" else render_text(result))
    raise typer.Exit(result.exit_code)
