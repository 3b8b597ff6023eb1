"""What `check` and `assert` do, once their arguments have been read."""

from importlib import import_module
from pathlib import Path
from typing import Any

from harness.cli.output import show
from harness.errors import ExitCode
from harness.formats import assessment, findings


def run_check(root: Path, skills: list[str] | None = None, output: str = "text", **options: Any) -> ExitCode:
    """The options are those of `check_toolkit`."""
    from harness.lint.engine import check_toolkit
    from harness.toolkit.discovery import load_toolkit

    result = check_toolkit(load_toolkit(root), skills, **options, fork=True)
    show(import_module(f"{findings.__name__}.{output}").render(result))
    return result.exit_code


def run_assert(root: Path, skills: list[str] | None = None, output: str = "text") -> ExitCode:
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    result = Assessor(load_toolkit(root)).assess(skills, fork=True)
    show(import_module(f"{assessment.__name__}.{output}").render(result))
    return result.exit_code
