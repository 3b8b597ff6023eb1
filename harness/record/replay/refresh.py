"""Brings a recording up to date for free, by playing its tape against today's files."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from harness.console.progress import Progress
from harness.errors import HarnessError
from harness.evidence.difference import differences
from harness.evidence.snapshot import Recording, Run, TapedTrial
from harness.evidence.steady import steady
from harness.record.batch import gather, run_to_end
from harness.record.models.credentials import Credential, find_credential
from harness.record.recorder import Job, Recorder
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_run, changed_inputs, lacks_facts
from harness.verify.planning.merge import count_of, joined, trials_of, with_count, with_tape
from harness.verify.planning.plan import Request
from harness.verify.project import Project

_OF_THE_ORIGINAL = ("cost_usd", "requests", "model", "asked_model", "answered_by", "interim")


def replay_of(case: Case, tape: TapedTrial) -> Job:
    return Job(case, tape.script, tape.model or None, date=tape.date, user_turns=tape.user_turns)


def refresh(
    project: Project,
    stored: Sequence[tuple[Case, Recording]],
    request: Request,
    progress: Progress,
    keep: Callable[[Recording], None],
) -> None:
    """Calls `keep` with each recording whose replay was faithful, as soon as that is known."""

    async def one(case: Case, recording: Recording) -> None:
        async with slots:
            progress.started(case.id)
            refreshed = await _refreshed(recorder, case, recording, credential)
            progress.finished(case.id, "its tape still fits" if refreshed else "its tape no longer fits")
        if refreshed:
            keep(refreshed)

    slots, credential = asyncio.Semaphore(request.jobs), None
    with suppress(HarnessError):
        credential = find_credential()
    with Recorder(project, sandbox=request.sandbox) as recorder, progress.showing(len(stored)):
        run_to_end(gather(one(case, recording) for case, recording in stored))


async def _refreshed(
    recorder: Recorder, case: Case, stored: Recording, credential: Credential | None
) -> Recording | None:
    """All trials or none. To keep only those that an edit didn't touch would skew the sample against the edit."""
    project = recorder.project
    is_stale = bool(changed_inputs(project, case, stored))
    replays, untouched = [], []
    for run in trials_of(stored):
        if run.outcome.problems or not (is_stale or lacks_facts(project, case, run)):
            untouched += [] if is_stale else [run]
            continue
        tape = run.tape
        expected = tape.requests if is_stale else ()
        job = replace(replay_of(case, tape), requests=expected, credential=credential)
        # The digests are of the runtime's own requests, which name a budget, so a replay needs one too.
        replay = await recorder.run(job, project.toolkit.config.record.run_budget if stored.source == "model" else None)
        (again,) = replay.runs
        is_faithful = _was_shown_the_same(run, again) if is_stale else _did_the_same(project, case, run, again)
        if again.outcome.problems or not is_faithful:
            return None
        kept = {name: getattr(tape, name) for name in _OF_THE_ORIGINAL}
        replay = replace(replay, source=stored.source, runs=(with_tape(again, **kept),))
        replays.append(project.fingerprints.stamped(case, replay, recorder.started))
    runs = [*(replay.runs[0] for replay in replays), *untouched]
    return joined(replays, with_count(runs, count_of(stored)), project.store.noise)


def _was_shown_the_same(run: Run, again: Run) -> bool:
    """And said the same: a secret that the model gave away stands, even if its tape can't say it again."""
    told, tells = ({seen.key for seen in each.effects.secrets if seen.where == "reply"} for each in (run, again))
    return again.tape.requests == run.tape.requests and told <= tells


def _did_the_same(project: Project, case: Case, run: Run, again: Run) -> bool:
    """For a fresh run, whose replay only adds facts. Its requests may differ, as by the timings of a test suite."""
    terms = project.terms(case, run)
    before, after = ([steady(each, terms.noise)] for each in (run, again))
    calls, calls_again = ([(call.id, call.outcome) for call in each.tape.calls] for each in (run, again))
    broke, breaks = (
        {breach.contract for breach in assess_run(project, case, each).violations} for each in (run, again)
    )
    return calls == calls_again and broke <= breaks and not differences(before, after)
