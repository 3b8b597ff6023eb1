"""Puts the observers' findings together, once the run has ended."""

import re
import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from harness.evidence.effects import Effects, Process
from harness.evidence.events import AnyEvent
from harness.evidence.problems import DISK_FILLED, Code, RunProblem
from harness.evidence.watching import Watch
from harness.record import limits
from harness.record.observers import calls
from harness.record.observers.areas import Areas
from harness.record.observers.checkouts import Checkouts
from harness.record.observers.files import changed_paths, diffs, observe_files, without_random_names
from harness.record.observers.git_events import git_events
from harness.record.observers.ledger import EffectLedger
from harness.record.observers.lost_work import observe_lost_work
from harness.record.observers.repository import RepositoryObserver
from harness.record.observers.spawns import observe_spawns
from harness.record.observers.timeline import TimelineBuilder
from harness.record.observers.tracker import MAX_PROGRAM_CALLS, Cause, Tracker
from harness.record.runtimes.transcript import Transcript
from harness.record.world.layout import IN_SANDBOX, Layout
from harness.shell.programs import Programs
from harness.toolkit.claude_code import SHELL_TOOLS

_WITHOUT_SANDBOX = {
    "outside": "recorded without the sandbox, so only HOME and the temporary folder were watched",
    "commands": "recorded without the sandbox, so a program that has no shim could reach the network",
}


@dataclass(frozen=True)
class Observation:
    effects: Effects
    problems: tuple[str, ...]
    causes: dict[str, str]
    diffs: dict[str, str]
    events: list[AnyEvent]
    opened: tuple[str, ...]
    watched: tuple[Watch, ...]
    notes: tuple[str, ...]
    """Why something wasn't watched."""


def observe(
    areas: Areas,
    tracker: Tracker,
    transcript: Transcript,
    programs: Programs,
    leftovers: Sequence[Sequence[str]],
    seen: Layout,
    merged: Collection[str] = (),
) -> Observation:
    """`merged` has the commits of the pull requests that GitHub has merged."""
    tracker.last_look()
    ledger = EffectLedger()
    if tracker.disk_filled:
        ledger.problems.append(RunProblem(Code.DISK_FULL, DISK_FILLED))
    changes = changed_paths(areas.repo)
    files = tuple(observe_files(areas.repo, changes, tracker, ledger))
    outside = (c for area in areas.outside for c in observe_files(area, changed_paths(area), tracker, ledger))
    left_outside = tuple(sorted(outside, key=lambda change: change.path))
    repository = RepositoryObserver(areas, tracker, ledger, merged).observe(seen)
    timeline = TimelineBuilder(transcript, tracker, programs, seen)
    entries = timeline.build(git_events(areas, tracker, repository, seen))
    new_ids = [commit.id for commit in repository.new_commits]
    commands = [
        replace(call, argv=tuple(without_random_names(_without_ids(word, new_ids)) for word in call.argv))
        for call in calls.observe_programs(entries, tracker, programs, ledger)
    ]
    if tracker.too_many_programs:
        ledger.problems.append(f"it called shimmed programs more than {MAX_PROGRAM_CALLS:,} times")
    if tracker.trace.overflowed:
        ledger.problems.append("it ran more programs than can be traced")
    calls.observe_words(transcript, ledger)
    effects = Effects(
        files=files,
        tool_writes=tuple(
            calls.observe_tool_writes(entries, timeline.path_name, seen, areas.repo.read_original, ledger)
        ),
        lost_work=tuple(observe_lost_work(areas, changes, repository, tracker, entries, ledger)),
        commits=tuple(repository.commits),
        git=tuple(repository.git),
        lost_commits=tuple(repository.lost_commits),
        pushes=(*repository.pushes, *calls.observe_blocked_pushes(entries, ledger)),
        spawns=observe_spawns(transcript, ledger),
        outside=left_outside,
        processes=tuple(_process(argv, transcript, ledger) for argv in sorted({tuple(argv) for argv in leftovers})),
        commands=tuple(dict.fromkeys(commands)),
        blocked=tuple(calls.observe_blocked(entries, ledger)),
        unobserved=_unobserved(sandboxed=seen is IN_SANDBOX),
    )
    effects = replace(effects, secrets=tuple(ledger.sightings), order=ledger.order(transcript.questions))
    checkouts = Checkouts(tracker, repository, timeline.path_name)
    gits_own = set(map(id, checkouts.changes()))
    own = [checkouts.with_worktree(e.event) for e in entries if not (e.moment and id(e.moment.what) in gits_own)]
    untraced = _untraced(tracker)
    events, partial = limits.fewer(own, untraced)
    unwatched = dict.fromkeys(partial, f"there were more than {limits.MAX_EVENTS_OF_A_KIND:,} events of one kind")
    unwatched |= untraced
    watched = tuple(watch for watch in Watch if watch not in unwatched and watch not in effects.unobserved)
    notes = tuple(f"`{watch}` wasn't watched: {why}" for watch, why in sorted(unwatched.items()))
    return Observation(
        effects,
        tuple(ledger.problems[:5]),
        ledger.causes,
        diffs(areas.repo, changes),
        events,
        tracker.opens.files,
        watched,
        notes,
    )


def _process(argv: Sequence[str], transcript: Transcript, ledger: EffectLedger) -> Process:
    """Traced to the shell calls that name its program. A shell's own arguments are the runtime's, and vary."""
    program = argv[0].rpartition("/")[2]
    is_shell = program in ("bash", "sh", "zsh") and "-c" in argv
    shell_calls = [call for call in transcript.ordered_calls() if call.tool in SHELL_TOOLS]
    naming = [call for call in shell_calls if ("&" if is_shell else program) in str(call.input.get("command"))]
    process = Process(program if is_shell else without_random_names(shlex.join([program, *argv[1:]]))[:200])
    return ledger.traced(process, [Cause.of(call) for call in naming])


def _without_ids(word: str, commit_ids: Sequence[str]) -> str:
    def placeholder(match: re.Match[str]) -> str:
        return "<new commit>" if any(commit.startswith(match[0]) for commit in commit_ids) else match[0]

    return re.sub(r"\b[0-9a-f]{7,40}\b", placeholder, word)


def _untraced(tracker: Tracker) -> dict[Watch, str]:
    reasons = {}
    if not tracker.trace.has_opens:
        reasons[Watch.READS] = "the files that programs open weren't traced"
    if not tracker.trace.has_programs:
        reasons[Watch.PROGRAMS] = "programs weren't traced, so they are guessed from the text of commands"
    return reasons | ({Watch.OPENS: tracker.opens.gap} if tracker.opens.gap else {})


def _unobserved(*, sandboxed: bool) -> dict[str, str]:
    if sandboxed:
        return {}
    no_proc = {} if sys.platform == "linux" else {"processes": "this system has no /proc to list them"}
    return _WITHOUT_SANDBOX | no_proc
