"""What the judge is asked about recorded trials: whether each `judged` promise holds."""

from collections.abc import Iterator, Sequence

from harness.evidence.codec import Damaged
from harness.evidence.judgements import NOT_ASSESSED, question_id
from harness.evidence.opinions import TAPE, opinion_path, tape_text
from harness.evidence.snapshot import Run
from harness.grade.judging.exhibits import MAX_CHARACTERS
from harness.grade.judging.model import Assignment, Criterion, Exhibit, JudgedTrial
from harness.grade.judging.results import JudgeResult
from harness.toolkit.casebook import Case
from harness.verify.assess import staleness
from harness.verify.project import Project


def judged_cases(project: Project, names: Sequence[str] | None) -> list[Case]:
    """Those with a `judged` promise, and their controls."""
    cases = (c for c in project.cases(names) if not c.is_hook and any(p.judged for p in project.promises(c)))
    return [each for case in cases for each in (case, case.control) if each]


def trials_of(project: Project, case: Case) -> Iterator[Assignment | JudgeResult]:
    """A result stands for what can't be judged. A stale tape is about to be replaced, so nothing is spent on it."""
    again = f"Run `{project.command('record', case)}` first"
    try:
        recording = project.store.read(case.id)
    except Damaged as damage:
        yield _unassessable(case, None, f"its snapshot is no evidence: {damage}")
        return
    if recording is None:
        yield _unassessable(case, None, f"it was never recorded. {again}")
    elif cause := staleness(project, case, recording):
        yield _unassessable(case, None, f"its snapshot is stale: {cause}. {again}")
    else:
        yield from filter(None, (trial_of(project, case, run, n) for n, run in enumerate(recording.runs, 1)))


def trial_of(project: Project, case: Case, run: Run, number: int = 1) -> Assignment | JudgeResult | None:
    """None if the run is held to no `judged` promise."""
    statements = [promise.judged for promise in project.terms(case, run).promises if promise.judged]
    if not statements:
        return None
    if run.outcome.problems:
        return _unassessable(case, number, f"the run didn't finish: {'; '.join(run.outcome.problems)}")
    if len(text := tape_text(case, run)) > MAX_CHARACTERS:
        return _unassessable(case, number, f"it holds {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    return Assignment(
        case.component,
        "promises",
        [Exhibit(TAPE, text, "the record of the run")],
        [Criterion(question_id(statement), "Promises", statement) for statement in dict.fromkeys(statements)],
        ("PASS", "FAIL", NOT_ASSESSED),
        {},
        trial=JudgedTrial(case.spec.name, number, opinion_path(case, run)),
    )


def _unassessable(case: Case, trial: int | None, reason: str) -> JudgeResult:
    return JudgeResult(case.component.key, "promises", "unassessable", reason=reason, case=case.spec.name, trial=trial)
