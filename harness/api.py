"""What `check`, `record` and `assert` do, for Python. Bad usage, config or set-up raises HarnessError."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from harness.errors import ExitCode, did_you_mean
from harness.errors import HarnessError as HarnessError
from harness.evidence.effects import Effects as Effects
from harness.evidence.snapshot import Run as Run
from harness.lint import engine
from harness.lint.findings import CheckResult as CheckResult
from harness.lint.findings import Finding as Finding
from harness.spec.check_settings import Profile
from harness.toolkit.choosing import select_one
from harness.toolkit.discovery import load_toolkit
from harness.verify.assessor import Assessor
from harness.verify.results import Assessment as Assessment
from harness.verify.results import CaseResult as CaseResult

Root = str | PathLike[str]
Names = str | Sequence[str]


@dataclass(frozen=True)
class RecordResult:
    assessment: Assessment
    """The verdicts of the selected cases, afterwards."""
    stored: tuple[str, ...] = ()
    not_stored: tuple[str, ...] = ()
    """Cases whose inconclusive runs left the earlier snapshot in place."""
    not_run: tuple[str, ...] = ()
    """Cases with a trial that the money didn't reach to."""
    cost_usd: float = 0.0

    @property
    def exit_code(self) -> ExitCode:
        return self.assessment.exit_code or (ExitCode.UNPROVEN if self.not_stored or self.not_run else ExitCode.OK)


def check_toolkit(
    root: Root = ".", *, skills: Names = (), strict: bool = False, profile: str | None = None, baseline: bool = True
) -> CheckResult:
    """Runs nothing. `baseline` is whether to leave out the findings in the baseline that harness.yaml names."""
    if profile and profile not in tuple(Profile):
        raise HarnessError(f"unknown profile `{profile}`. The profiles are {', '.join(Profile)}.")
    toolkit, chosen = load_toolkit(Path(root)), Profile(profile) if profile else None
    return engine.check_toolkit(toolkit, _names(skills), strict=strict, profile=chosen, baseline=baseline)


def assert_toolkit(root: Root = ".", *, skills: Names = ()) -> Assessment:
    """Runs nothing. A broken contract is a verdict in the result, not an exception: look at `exit_code`."""
    return _assessor(root).assess(_names(skills))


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
    sandbox: bool = True,
) -> RecordResult:
    """Needs either `scripted=True`, which is free, or `spend_usd`, which is both the consent and the budget."""
    _require_consent(scripted, spend_usd)
    if jobs < 1 or (trials is not None and trials < 1):
        raise HarnessError("`jobs` and `trials` must be at least 1.")
    from harness.console.progress import Progress
    from harness.record.command import Recorded, carry_out
    from harness.verify.planning.plan import Request, make_plan

    request = Request(_names(skills), everything, scripted, trials, jobs, model, spend_usd, sandbox)
    assessor = _assessor(root)
    with assessor.store.locked():
        plan = make_plan(assessor, request)
        done = carry_out(assessor, plan, request, Progress(quiet=True)) if plan.items else Recorded()
    if done.refusal:
        raise HarnessError(done.refusal)
    exempt = () if request.skills else tuple(sorted(skill.key for skill in assessor.exempt()))
    assessment = Assessment(
        tuple(map(assessor.assess_case, plan.cases)), exempt=exempt, root=str(assessor.toolkit.root)
    )
    return RecordResult(assessment, tuple(done.stored), tuple(done.not_stored), tuple(done.not_run), done.cost_usd)


def recorded_runs(root: Root, skill: str, case: str = "default") -> tuple[Run, ...]:
    """The trials of a case that passes or fails. Evidence that is missing, stale or inconclusive is an error."""
    result, runs = evidence_of(_assessor(root), skill, case)
    if result.verdict not in ("pass", "fail"):
        raise HarnessError(f"{result.id} is {result.verdict}: {result.reason}. Run: {result.next}")
    return runs


def evidence_of(assessor: Assessor, skill: str, name: str) -> tuple[CaseResult, tuple[Run, ...]]:
    """For the pytest plugin, which loads a toolkit once. It is not part of the API."""
    cases = {case.spec.name: case for case in assessor.book.cases_of(select_one(assessor.toolkit, skill))}
    if name not in cases:
        known = f"{did_you_mean(name, cases)} Its cases are: {', '.join(cases) or 'none'}."
        raise HarnessError(f"`{skill}` has no case `{name}`.{known}")
    result = assessor.assess_case(cases[name])
    recording = assessor.store.read(result.id) if result.verdict in ("pass", "fail") else None
    return result, recording.runs if recording else ()


def _require_consent(scripted: bool, spend_usd: float | None) -> None:
    if bool(scripted) == (spend_usd is not None):
        raise HarnessError("pass either scripted=True, which is free, or spend_usd, the most that this may spend.")
    if spend_usd is not None and (isinstance(spend_usd, bool) or not 0 < spend_usd < math.inf):
        raise HarnessError("`spend_usd` must be an amount of US dollars above 0.")


def _assessor(root: Root) -> Assessor:
    return Assessor(load_toolkit(Path(root)))


def _names(skills: Names) -> list[str]:
    return [skills] if isinstance(skills, str) else list(skills)
