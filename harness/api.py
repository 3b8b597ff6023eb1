"""What `check`, `record` and `assert` do, for Python. Bad usage, config or set-up raises HarnessError."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

from harness.console import Progress
from harness.errors import HarnessError as HarnessError
from harness.evidence.effects import Effects as Effects
from harness.evidence.snapshot import Run as Run
from harness.lint import engine
from harness.lint.findings import CheckResult as CheckResult
from harness.lint.findings import Finding as Finding
from harness.record.plan import Request
from harness.record.session import RecordResult as RecordResult
from harness.record.session import record_due
from harness.spec.config import Profile, SandboxName
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess, evidence_of
from harness.verify.project import Project
from harness.verify.results import Assessment as Assessment
from harness.verify.results import CaseResult as CaseResult

Root = str | PathLike[str]
Names = str | Sequence[str]


def check_toolkit(
    root: Root = ".", *, skills: Names = (), strict: bool = False, profile: str | None = None, baseline: bool = True
) -> CheckResult:
    """Runs nothing. `baseline` is whether to leave out the findings in the baseline that harness.yaml names."""
    if profile and profile not in tuple(Profile):
        raise HarnessError(f"unknown profile `{profile}`. The profiles are {', '.join(Profile)}.")
    chosen = Profile(profile) if profile else None
    return engine.check_toolkit(
        load_toolkit(Path(root)), _names(skills), strict=strict, profile=chosen, baseline=baseline
    )


def assert_toolkit(root: Root = ".", *, skills: Names = ()) -> Assessment:
    """Runs nothing. A broken contract is a verdict in the result, not an exception: look at `exit_code`."""
    return assess(Project(load_toolkit(Path(root))), _names(skills))


def record_toolkit(
    root: Root = ".",
    *,
    skills: Names = (),
    scripted: bool = False,
    spend_usd: float | None = None,
    everything: bool = False,
    trials: int | None = None,
    jobs: int = 1,
    model: str | None = None,
    sandbox: SandboxName = "auto",
) -> RecordResult:
    """Needs either `scripted=True`, which is free, or `spend_usd`, which is both the consent and the budget."""
    if bool(scripted) == (spend_usd is not None):
        raise HarnessError("pass either scripted=True, which is free, or spend_usd, the most that this may spend.")
    if spend_usd is not None and (isinstance(spend_usd, bool) or not 0 < spend_usd < math.inf):
        raise HarnessError("`spend_usd` must be an amount of US dollars above 0.")
    if jobs < 1 or (trials is not None and trials < 1):
        raise HarnessError("`jobs` and `trials` must be at least 1.")
    if sandbox not in get_args(SandboxName):
        raise HarnessError(f"`{sandbox}` is no sandbox. Choose from {', '.join(get_args(SandboxName))}.")
    request = Request(
        skills=_names(skills),
        everything=everything,
        scripted=scripted,
        trials=trials,
        jobs=jobs,
        model=model,
        budget=spend_usd,
        sandbox=sandbox,
    )
    project = Project(load_toolkit(Path(root)))
    result = record_due(project, request, Progress(quiet=True), yes=True, tell=lambda _: None, show_plan=lambda _: None)
    if result.refusal:
        raise HarnessError(result.refusal)
    return result


def recorded_runs(root: Root, skill: str, case: str = "default") -> tuple[Run, ...]:
    """The trials of a case that passes or fails. Evidence that is missing, stale or inconclusive is an error."""
    result, runs = evidence_of(Project(load_toolkit(Path(root))), skill, case)
    if result.verdict not in ("pass", "fail"):
        raise HarnessError(f"{result.id} is {result.verdict}: {result.reason}. Run: {result.next}")
    return runs


def _names(skills: Names) -> list[str]:
    return [skills] if isinstance(skills, str) else list(skills)
