"""`harness assert`: the verdicts on the stored snapshots."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.console import show_in
from harness.errors import ExitCode, HarnessError, did_you_mean
from harness.evidence.snapshot import Run
from harness.formats import assessment
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import select_one
from harness.verify.assess import assess, assess_case
from harness.verify.project import Project
from harness.verify.results import CaseResult


def project_of(root: Path) -> Project:
    return Project(load_toolkit(root))


def run(
    root: Path, skills: Sequence[str] | None = None, output: str = "text", *, allow_empty: bool = False
) -> ExitCode:
    result = assess(project_of(root), skills, fork=True)
    # A root without any skill is a mistake, and no toolkit that is yet to be recorded.
    result = replace(result, may_be_empty=allow_empty and bool(result.exempt))
    show_in(assessment, output, result)
    return result.exit_code


def evidence_of(project: Project, skill: str, name: str) -> tuple[CaseResult, tuple[Run, ...]]:
    hooks = [component for component in project.book.select([skill]) if component.kind == "hook"]
    cases = {case.spec.name: case for case in project.book.cases(hooks or [select_one(project.toolkit, skill)])}
    if name not in cases:
        known = f"{did_you_mean(name, cases)} Its cases are: {', '.join(cases) or 'none'}."
        raise HarnessError(f"`{skill}` has no case `{name}`.{known}")
    result = assess_case(project, cases[name])
    recording = project.store.read(result.id) if result.verdict in ("pass", "fail") else None
    return result, recording.runs if recording else ()
