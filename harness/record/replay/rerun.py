"""Compares what a tape does today with what it did when it was recorded. Nothing is stored."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from harness.console.consent import confirm_hosts
from harness.console.progress import Progress
from harness.evidence.codec import Damaged
from harness.evidence.difference import differences
from harness.evidence.snapshot import Recording, Run
from harness.evidence.steady import steady
from harness.record.batch import run_scripts
from harness.record.replay.refresh import replay_of
from harness.record.replay.result import Replay, Rerun
from harness.spec.sandbox_choice import SandboxChoice
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_case, assess_run
from harness.verify.project import Project


def rerun(
    project: Project,
    names: Sequence[str] | None,
    *,
    jobs: int,
    sandbox: SandboxChoice,
    progress: Progress,
    yes: bool = False,
) -> Rerun:
    cases = project.cases(names)
    stored: dict[str, Recording] = {}
    for case in cases:
        with suppress(Damaged):
            if recording := project.store.read(case.id):
                stored[case.id] = recording
    work = [replay_of(case, run.tape) for case in cases for run in _playable(stored.get(case.id))]
    confirm_hosts((job.case for job in work), yes=yes)
    played = run_scripts(project, work, jobs=jobs, sandbox=sandbox, progress=progress) if work else []
    replays: dict[str, list[Recording]] = {case.id: [] for case in cases}
    for recording in played:
        replays[recording.id].append(recording)
    return Rerun(tuple(_compare(project, case, stored.get(case.id), replays[case.id]) for case in cases))


def _playable(recording: Recording | None) -> list[Run]:
    """The tape of a run that was cut short has no ending to play."""
    return [run for run in recording.runs if not run.outcome.problems] if recording else []


def _compare(project: Project, case: Case, stored: Recording | None, replays: list[Recording]) -> Replay:
    verdict = assess_case(project, case)
    result = Replay(verdict.skill, verdict.case, "not-played", verdict.verdict, verdict.source, verdict.reason)
    if stored is None or not replays:
        return result
    changes: list[str] = []
    violations: list[str] = []
    for before, after in zip(_playable(stored), (replay.runs[0] for replay in replays), strict=True):
        terms = project.terms(case, after)
        changes += [f"no longer runs to its end: {problem}" for problem in after.outcome.problems] or differences(
            *([steady(run, terms.noise)] for run in (before, after))
        )
        violations += [f"{b.contract}: {b.message}" for b in assess_run(project, case, after).violations]
    return msgspec.structs.replace(
        result,
        replay="changed" if changes else "same",
        changes=tuple(dict.fromkeys(changes)),
        violations=tuple(dict.fromkeys(violations)),
        runtime=replays[0].runtime,
        recorded_runtime=stored.runtime,
    )
