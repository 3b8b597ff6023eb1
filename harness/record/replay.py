"""Plays tapes again, to refresh a recording for free or to compare it with today's behaviour."""

import os
from asyncio import Semaphore
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Literal

import msgspec
from msgspec import Struct

from harness.changes.difference import differences
from harness.console import Progress, confirm_hosts, shortened
from harness.errors import ExitCode, HarnessError
from harness.evidence.guesses import AGENT_TOOLS
from harness.evidence.normalise import normalise
from harness.evidence.snapshot import Recording, Run, Source
from harness.model.batch import Batch, gather, run_to_end
from harness.model.credentials import Credential, find_credential
from harness.record.chance import CHANCE, Fit, steady_result, without_chance
from harness.record.merge import count_of, joined, trials_of, with_count, with_tape
from harness.record.plan import Request
from harness.record.recorder import Recorder
from harness.record.rig import Job
from harness.spec.config import SandboxName
from harness.spec.surroundings import UserReply
from harness.storage import read_text
from harness.toolkit.casebook import Case
from harness.verify.assess import assess_case
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.results import Verdict
from harness.verify.trial import assess_run, lacks_facts

_MAX_LINE = 200
# What a replay can't tell of the run that it stands for.
_OF_THE_ORIGINAL = (
    *("cost_usd", "tokens", "requests", "chance", "lines"),
    *("model", "asked_model", "answered_by", "interim"),
)


def replay_of(case: Case, run: Run) -> Job:
    tape, played = run.tape, _as_answered(case, run) if run.outcome.attended else case
    model = tape.model or case.overruling(tape.asked_model)
    return Job(played, tape.script, model, tape=tape, ends_at_choice=run.outcome.ended_at_choice)


def _as_answered(case: Case, run: Run) -> Case:
    """The case with what the person said, in order, as its replies. One that it has already keeps its edits."""
    own = {reply.deny or reply.say: reply for reply in case.spec.replies if not isinstance(reply, str)}
    said = (own.get(turn.reply) or UserReply.of(turn.reply) for turn in run.tape.user_turns)
    replies = tuple(msgspec.structs.replace(reply, when=".") for reply in said)
    return replace(case, spec=msgspec.structs.replace(case.spec, replies=replies, user=None))


def refresh(
    project: Project,
    cases: Sequence[Case],
    request: Request,
    progress: Progress,
    keep: Callable[[Recording], None],
) -> None:
    """Calls `keep` with each recording whose replay was faithful, as soon as that is known."""

    async def one(case: Case) -> None:
        async with batch.slot(case.id) as slot:
            recording = project.store.read_if_whole(case.id)
            refreshed = await _refreshed(recorder, case, recording, credential) if recording else []
            slot.summary = "its tape still fits" if isinstance(refreshed, Recording) else "its tape no longer fits"
            slot.details = () if isinstance(refreshed, Recording) else refreshed
        if isinstance(refreshed, Recording):
            keep(refreshed)

    batch, credential = Batch(request.jobs + 1, progress), None
    with suppress(HarnessError):
        credential = find_credential()
    with Recorder(project, sandbox=request.sandbox, jobs=request.jobs) as recorder, progress.showing(len(cases)):
        run_to_end(gather(map(one, cases)))


async def _refreshed(
    recorder: Recorder, case: Case, stored: Recording, credential: Credential | None
) -> Recording | list[str]:
    """All trials, or else the first difference. To keep only those that an edit didn't touch would skew the sample
    against the edit."""
    project = recorder.project
    changes = changed_inputs(project, case, stored)
    files = (file for change in changes if os.path.isfile(file := project.toolkit.root / change.name))
    settings = msgspec.json.encode([case.spec, case.fixture.steps]).decode()
    is_stale, edited = bool(changes), "\n".join([settings, *(read_text(file, "replace") for file in files)])
    # The digests are of the runtime's own requests, which name a budget, so a replay needs one too.
    budget = project.toolkit.config.record.run_budget if stored.source == "model" else None
    replays, untouched = [], []
    for run in trials_of(stored):
        if run.outcome.problems or not (is_stale or lacks_facts(project, case, run)):
            untouched += [] if is_stale else [run]
            continue
        tape, fit = run.tape, Fit(edited)
        job = replace(replay_of(case, run), fit=fit if is_stale else None, credential=credential)
        replay = await recorder.run(job, budget)
        if fit.doubted and _was_shown_the_same(run, replay.runs[0]):
            fit = Fit("\n".join([edited, *fit.doubted]))  # what comes again is no chance
            replay = await recorder.run(replace(job, fit=fit), budget)
        (again,) = replay.runs
        is_faithful = _was_shown_the_same(run, again) if is_stale else _did_the_same(project, case, run, again)
        if again.outcome.problems or not is_faithful:
            return _first_difference(run, again, fit) if is_stale else []
        kept = {name: getattr(tape, name) for name in _OF_THE_ORIGINAL}
        kept["carried"] = None if is_stale else tape.carried
        if run.outcome.attended:
            again = replace(again, outcome=msgspec.structs.replace(again.outcome, attended=True))
            kept["user_turns"] = tape.user_turns
        replay = replace(replay, source=stored.source, runs=(with_tape(again, **kept),))
        replays.append(project.fingerprints.stamped(case, replay, recorder.started))
    runs = [*(replay.runs[0] for replay in replays), *untouched]
    before, after = (project.models.trials(case, each) for each in (stored, replace(stored, runs=tuple(runs))))
    counts = {model: count_of(replace(stored, runs=own)) for model, own in before.items() if own}
    counted: dict[int, Run] = {}  # by id, as one trial can stand under two names of its model
    for model, own in after.items():
        counted |= zip(map(id, own), with_count(own, counts.get(model, 0)), strict=True)
    return joined(replays, list(counted.values()), project.store.noise)


def _first_difference(run: Run, again: Run, fit: Fit) -> list[str]:
    """What the model would have seen: a changed line of a call's result, or a new one of its prompts."""
    before, after = (
        {call.id: steady_result(call.result, call.target).splitlines() for call in each.tape.calls}
        for each in (run, again)
    )
    lines = [
        (call, was, now)
        for call in again.tape.calls
        for was, now in zip_longest(before.get(call.id, ()), after[call.id], fillvalue="")
        if was != now and call.result and call.tool not in AGENT_TOOLS  # whose result is on the tape, or our refusal
    ]
    telling = [
        (call, was, now)
        for call, was, now in lines
        if without_chance(was) != without_chance(now) or any(found[0] in fit.refused for found in CHANCE.finditer(now))
    ]
    for call, was, now in telling or (() if fit.new_line or fit.refused else lines):
        start = max(next(n for n, (a, b) in enumerate(zip_longest(was, now)) if a != b) - _MAX_LINE // 2, 0)
        where = f"The model would have seen another result of call {call.id}, {call.tool} {call.target}"
        return [shortened(line, _MAX_LINE) for line in (where, f"- {was[start:]}", f"+ {now[start:]}")]
    if fit.new_line:
        return ["The model would have been told something new:", shortened(f"+ {fit.new_line}", 2 * _MAX_LINE)]
    for now, was in fit.refused.items():
        return ["The model would have seen another value:", f"- {was}", f"+ {now}"]
    return ["The model would have seen other instructions or tools, less of them, or another middle of a long result."]


def _was_shown_the_same(run: Run, again: Run) -> bool:
    """And said the same: a secret that the model gave away stands, even if its tape can't say it again."""
    told, tells = ({seen.untraced for seen in each.changes.secrets if seen.where == "reply"} for each in (run, again))
    return again.tape.requests == run.tape.requests and told <= tells


def _did_the_same(project: Project, case: Case, run: Run, again: Run) -> bool:
    """For a fresh run, whose replay only adds facts. Its requests may differ, as by the timings of a test suite."""
    policy = project.policy(case, run)
    before, after = ([normalise(each, policy.noise)] for each in (run, again))
    calls, calls_again = ([(call.id, call.outcome) for call in each.tape.calls] for each in (run, again))
    broke, breaks = (
        {breach.contract for breach in assess_run(project, case, each).violations} for each in (run, again)
    )
    return calls == calls_again and broke <= breaks and not differences(before, after)


class Replay(Struct, frozen=True):
    skill: str
    case: str
    replay: Literal["same", "changed", "not-played"]
    verdict: Verdict
    """Of the stored snapshot, which a rerun never changes."""
    source: Source | None = None
    reason: str | None = None
    changes: tuple[str, ...] = ()
    violations: tuple[str, ...] = ()
    runtime: str | None = None
    recorded_runtime: str | None = None


class Rerun(Struct, frozen=True):
    cases: tuple[Replay, ...]

    @property
    def exit_code(self) -> ExitCode:
        if any(case.changes or case.violations or case.verdict == "fail" for case in self.cases):
            return ExitCode.BROKEN
        holds = self.cases and all(case.verdict == "pass" for case in self.cases)
        return ExitCode.OK if holds else ExitCode.UNPROVEN


def rerun(
    project: Project,
    names: Sequence[str] | None,
    *,
    jobs: int,
    sandbox: SandboxName,
    progress: Progress,
    yes: bool = False,
) -> Rerun:
    """Each case is compared as soon as it has been played, so that few tapes are held at once."""

    async def one(case: Case) -> Replay:
        async with room:
            stored = project.store.read_if_whole(case.id)
            plays = (recorder.play(batch, replay_of(case, run)) for run in _playable(stored))
            return _compare(project, case, stored, await gather(plays))

    cases = project.cases(names)
    counts = [len(_playable(project.store.read_if_whole(case.id))) for case in cases]
    confirm_hosts(compress(cases, counts), yes=yes)
    batch, room, recorder = (
        Batch(jobs + 1, progress),
        Semaphore(jobs + 1),
        Recorder(project, sandbox=sandbox, jobs=jobs),
    )
    if not any(counts):
        return Rerun(tuple(_compare(project, case, None, []) for case in cases))
    with recorder, progress.showing(sum(counts)):
        return Rerun(tuple(run_to_end(gather(map(one, cases)))))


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
        policy = project.policy(case, after)
        changes += [f"no longer runs to its end: {problem}" for problem in after.outcome.problems] or differences(
            *([normalise(run, policy.noise)] for run in (before, after))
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
