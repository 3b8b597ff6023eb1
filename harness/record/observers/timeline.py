"""Puts all that was seen of a run in order, as events."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.evidence import events as ev
from harness.evidence.events import UNREPORTED, AnyEvent
from harness.evidence.guesses import AGENT_TOOLS, FILE_TOOLS, ToolUse, events_of
from harness.evidence.paths import RunPaths
from harness.model.transcript import Call, Place, Transcript, place_id
from harness.record.observers.context import attached_files, hook_texts
from harness.record.observers.trace import Opened, Program
from harness.record.observers.tracker import Cause, Moment, Tracker
from harness.shell.argv import base_name, git_subcommand, with_script
from harness.shell.programs import Programs
from harness.shell.reader import read_shell
from harness.shell.words import Command
from harness.standins import user
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS

_VIA: dict[str, Literal["call", "fork", "workflow"]] = {"Skill": "fork", "Workflow": "workflow"}
_LAST = 10**9
_NOT_FOUND, _BROKEN_PIPE = 127, 141
_GIT_READERS = ("am", "annotate", "apply", "blame", "diff", "hash-object", "show")
_GITS_OWN = (".git", ".gitattributes", ".gitconfig", ".gitignore")
_IN_A_COMMIT = re.compile(r"(?::[0-3]|[^-:][^:]*)?:(?P<path>[^/].*)")
_PATCH_OPTIONS = {"-p", "-u", "--patch"}


def _starts(transcript: Transcript) -> Iterator[tuple[Place, ev.Spawned, Cause]]:
    """Gives each agent that started or was asked for, with the place of its own conversation."""
    if transcript.forked_into:
        yield (), ev.Spawned(name=transcript.forked_into, via="fork"), Cause(transcript.main.name)
    for thread in transcript.agents.values():
        call = thread.parent
        cause = Cause.of(call) if call else Cause("a hook or a forked skill")
        yield thread.place, ev.Spawned(name=thread.name, via=_VIA.get(call.tool, "call") if call else "fork"), cause
    for call in transcript.calls.values():
        if call.resumed:
            yield call.place, ev.Spawned(name=call.resumed.name, via="resume"), Cause.of(call)
        elif call.tool in AGENT_TOOLS and not call.started:
            asked_for = str(call.input.get("subagent_type") or GENERAL_PURPOSE)
            yield call.place, ev.Spawned(name=asked_for, failed=True), Cause.of(call)


def _renumbered(places: Sequence[Place]) -> list[Place]:
    """Counts only the turns and calls that spawned, so that one more read doesn't change the snapshot."""
    used: dict[Place, set[int]] = defaultdict(set)
    for place in places:
        for depth, number in enumerate(place):
            used[place[:depth]].add(number)
    return [
        tuple(sorted(used[place[:depth]]).index(number) + 1 for depth, number in enumerate(place)) for place in places
    ]


class CausedEvent(NamedTuple):
    event: AnyEvent
    cause: Cause
    moment: Moment | None = None
    """None for what only the transcript shows."""


class TimelineBuilder:
    def __init__(self, transcript: Transcript, tracker: Tracker, programs: Programs, paths: RunPaths) -> None:
        self._transcript, self._tracker, self._programs, self._paths = transcript, tracker, programs, paths
        self._is_traced = tracker.trace.has_programs
        self._entries: defaultdict[Place, list[tuple[CausedEvent, object]]] = defaultdict(list)
        """Each with its tick: events of one tick share a step, and None is no step."""

    def build(self, of_git: Iterable[tuple[Moment, AnyEvent]]) -> list[CausedEvent]:
        observed: defaultdict[Place, list[tuple[CausedEvent, object]]] = defaultdict(list)
        for moment, event in self._observed(of_git):
            observed[moment.place].append((CausedEvent(event, moment.cause, moment), moment.tick))
        for thread in self._transcript.threads:
            for turn, event in thread.arrivals:
                self._add((*thread.place, turn, 0), event, Cause(thread.name))
        for thread, turn, told in hook_texts(self._transcript):
            self._add((*thread.place, turn, 0) if turn else (), told, Cause(thread.name))
        for thread, turn, path in attached_files(self._transcript):
            place = () if thread.is_main and turn == 1 else (*thread.place, turn, 0)
            self._add(place, ev.Read(name=self._paths.name(path)), Cause(thread.name))
        self._add_words()
        for call in self._transcript.ordered_calls():
            self._add_call(call, observed.pop(call.place, []))
        for place, entries in observed.items():
            self._entries[place] += entries
        self._add_starts()
        self._add_questions()
        reports = {
            call.id: call.reported_at or UNREPORTED for call in self._transcript.calls.values() if call.is_background
        }
        in_main = {event.of: turn for turn, event in self._transcript.main.arrivals if isinstance(event, ev.Shown)}
        ordered = (entry for place in sorted(self._entries) for entry in _numbered(place, self._entries[place]))
        return [entry._replace(event=_with_background(entry, reports, in_main)) for entry in ordered]

    def _observed(self, of_git: Iterable[tuple[Moment, AnyEvent]]) -> Iterator[tuple[Moment, AnyEvent]]:
        told: defaultdict[Moment, list[AnyEvent]] = defaultdict(list)
        for moment, event in of_git:
            told[moment].append(event)
        hooks = [program for program in self._tracker.trace.ended if program.role == "hook"]
        programs = (moment.what for moment in self._tracker.moments if isinstance(moment.what, Program))
        piped = {cat.pipes[1]: cat.argv[1] for cat in programs if cat.argv[:-1] == ("cat",) and cat.pipes[1]}
        for moment in self._tracker.moments:
            yield from ((moment, event) for event in told.pop(moment, ()))
            match moment.what:
                case Program() as program if ran := run_event(program, piped.get(program.pipes[0], "")):
                    yield moment, ran
                    paths = read_through_git(program, lambda path: self._tracker.has_file(self._paths.name(path)))
                    yield from ((moment, ev.Read(name=self._paths.name(path))) for path in paths)
                case Opened() as opened if is_read(opened):
                    yield moment, ev.Read(name=self._paths.name(opened.path), failed=opened.failed)
                case ev.HookRan() as hook:
                    yield moment, _with_command(hook, hooks)
                case ev.Ran() if self._is_traced:
                    pass  # a shim's report of what the tracer saw too
                case other if isinstance(other, AnyEvent):
                    yield moment, other
        yield from ((moment, event) for moment, events in told.items() for event in events)

    def _add(self, place: Place, event: AnyEvent, cause: Cause) -> None:
        self._entries[place].append((CausedEvent(event, cause), object()))

    def _add_words(self) -> None:
        main = self._transcript.main
        for number, turn in enumerate(main.turns, 1):
            texts = [item for item in turn if isinstance(item, str)]
            is_last = number == len(main.turns) and len(texts) == len(turn) and not main.error
            for event in [ev.Final(text="\n\n".join(texts))] if is_last else [ev.Said(text=t) for t in texts]:
                self._add((number, 0), event, Cause(main.name))

    def _add_call(self, call: Call, observed: list[tuple[CausedEvent, object]]) -> None:
        cause, seen = Cause.of(call), [entry.event for entry, _ in observed]
        given = call.input | {
            key: call.path for key in ("file_path", "notebook_path") if call.path and key in call.input
        }
        result = call.result if call.result or call.outcome == "done" else None
        outcome = "blocked" if call.was_blocked else call.outcome
        use = ToolUse(call.id, cause.by, call.tool, given, result, outcome, call.branch)
        written, guessed = {event.name for event in seen if isinstance(event, ev.Wrote)}, set()
        for event in events_of(use, self._paths.name, guess=not self._is_traced):
            if isinstance(event, ev.Shown):
                if not call.is_background:  # or a promise to wait for the result would be kept by the start alone
                    self._entries[(*call.place, _LAST)].append((CausedEvent(event, cause), None))
            elif isinstance(event, ev.Called) and call.tool in FILE_TOOLS and event.target:
                self._add(call.place, replace(event, path=self._paths.of_a_tool_write(event.target)), cause)
            elif isinstance(event, ev.Called | ev.Loaded | ev.Ran | ev.Read) or (
                event.blocked and not isinstance(event, ev.Spawned)
            ):
                self._add(call.place, event, cause)
                guessed |= {event.name} if isinstance(event, ev.Ran) else set()
            elif isinstance(event, ev.Wrote) and not event.guessed and event.name not in written:
                # Had a file that is watched changed, that would have been seen.
                is_same = event.happened and not written and self._tracker.has_file(event.name)
                self._add(call.place, replace(event, unchanged=is_same), cause)
            if isinstance(event, ev.Called) and call.prompt_rules is not None:
                self._add(call.place, ev.Prompted(name=event.name, text=event.text, rules=call.prompt_rules), cause)
        for entry, tick in observed:
            if not (isinstance(entry.event, ev.Ran) and entry.event.name in guessed):
                self._entries[call.place].append((entry, None if guessed else tick))
        if call.tool in SHELL_TOOLS and self._is_traced and not call.was_blocked:
            ran = {event.name for event in seen if isinstance(event, ev.Ran)}
            unseen = tries(call, ran, self._programs)
            self._entries[call.place] += [(CausedEvent(event, cause), None) for event in unseen]

    def _add_starts(self) -> None:
        starts = sorted(_starts(self._transcript), key=lambda start: start[0])
        within = (1, 1) if self._transcript.forked_into else ()
        for (_, event, cause), place in zip(starts, _renumbered([start[0] for start in starts]), strict=True):
            if call := cause.call:
                prompt = next((str(call.input[key]) for key in ("prompt", "message", "args") if key in call.input), "")
                event = replace(event, text=prompt, blocked=call.was_blocked)
            self._add(cause.place, replace(event, at=place_id((*within, *place))), cause)

    def _add_questions(self) -> None:
        for question in self._transcript.questions:
            cause = Cause.of(question.call) if question.call else Cause(self._transcript.main.name)
            for event in user.events_of(question, self._transcript.main.name):
                self._add(cause.place or (question.turn, 0), event, cause)


def _numbered(place: Place, entries: list[tuple[CausedEvent, object]]) -> Iterator[CausedEvent]:
    call, step, last_tick = place_id(place[: len(place) // 2 * 2]), -1, None
    numbered: list[CausedEvent] = []
    last_steps: dict[int, int] = {}
    for entry, tick in entries:
        if tick is not None:
            step, last_tick = step + (tick != last_tick or isinstance(entry.event, ev.Read)), tick
            last_steps |= {tick: step} if isinstance(tick, int) else {}
        event = replace(entry.event, by=entry.cause.by, call=call, step=None if tick is None else step)
        numbered.append(entry._replace(event=event))
    ticks = sorted(last_steps)
    steps: dict[object, int | None] = {}
    for entry in numbered:
        if isinstance(entry.event, ev.Ran) and entry.moment and isinstance(program := entry.moment.what, Program):
            steps[program] = entry.event.step
            seen = bisect_right(ticks, program.last_tick) if program.has_finished else 0
            until = last_steps[ticks[seen - 1]] if seen else None
            yield entry._replace(event=replace(entry.event, under=steps.get(program.parent), until=until))
        else:
            yield entry


def _with_background(entry: CausedEvent, reports: dict[str, int], in_main: dict[str, int]) -> AnyEvent:
    """The call that starts background work is no part of it. What outlives its caller reports to the main thread."""
    event, parts = entry.event, entry.event.call.split("/")
    is_own_work = entry.cause.call and (entry.moment or isinstance(event, ev.Ran | ev.Read))
    turns = [reports.get("/".join(parts[:depth]), 0) for depth in range(1, len(parts))]
    program = entry.moment and entry.moment.what
    over_at = program.over_at if isinstance(program, Program) and isinstance(event, ev.Ran) else 0
    turns.append(reports.get(event.call, over_at) if is_own_work else 0)
    if UNREPORTED in turns[1:]:
        turns[0] = in_main.get("/".join(parts[: turns.index(UNREPORTED, 1) + 1]), UNREPORTED)
    return replace(event, background=tuple(turns)) if any(turns) else event


def _with_command(hook: ev.HookRan, unclaimed: list[Program]) -> ev.HookRan:
    """The runtime doesn't say which hook answered, but it reports them as they end."""
    for program in unclaimed:
        if program.status == hook.status or (hook.status is None and (program.status or 0) > 128):
            unclaimed.remove(program)
            return replace(hook, command=program.argv[2] if program.argv[1:2] == ("-c",) else " ".join(program.argv))
    return hook


def run_event(program: Program, piped_file: str) -> ev.Ran | None:
    """None for what isn't the skill's doing: the probe of the runtime's shell, and the helpers that git starts."""
    if not program.argv or _is_helper_of_git(program):
        return None
    name, *arguments = with_script(program.argv, program.input or piped_file)
    # One that `| head` cut short never said how it would have ended.
    failed = None if program.status in (None, _BROKEN_PIPE) else program.status != 0
    return ev.Ran(name=name, arguments=tuple(arguments), status=program.status, failed=failed, cut=program.cut)


def is_read(opened: Opened) -> bool:
    """False for a search's looks at git's own files, which tell it what to skip."""
    program = opened.program
    is_search = program.role == "search" or program.argv[:1] in (("git",), ("grep",), ("rg",))
    is_gits = any(part in _GITS_OWN for part in opened.path.split("/"))
    return bool(program.argv) and (opened.is_given or not (is_search and is_gits))


def read_through_git(program: Program, exists: Callable[[str], bool]) -> Iterator[str]:
    """The files whose content git was asked for by name, as absolute paths. It takes most from its own objects."""
    verb, *words = git_subcommand(program.argv) or [""]
    shows_content = verb in _GIT_READERS or (verb == "log" and not _PATCH_OPTIONS.isdisjoint(words))
    given = (word for previous, word in pairwise(["", *words]) if shows_content or previous in ("-F", "--file"))
    yield from filter(exists, (os.path.join(program.folder, word) for word in dict.fromkeys(given)))
    if verb in ("show", "cat-file") and program.git and program.status in (0, _BROKEN_PIPE):
        for found in filter(None, map(_IN_A_COMMIT.fullmatch, words if {"-e", "-s", "-t"}.isdisjoint(words) else ())):
            # In `git show main:app.py`, the path starts at the repository's root unless it begins with `./` or `../`.
            is_relative = found["path"].startswith(("./", "../"))
            yield os.path.join(program.folder if is_relative else program.git.worktree, found["path"])


def tries(call: Call, ran: Collection[str] | None, programs: Programs) -> Iterator[ev.Ran]:
    """What a shell call asked for, and neither the tracer nor a shim could see, because no such program is there,
    or because it is the shell's own `kill` or `source`.
    `ran` has the names of those that it did start, or is None if programs weren't traced."""
    for command in (command for command in read_shell(str(call.input.get("command"))) if command.words):
        given, *arguments = command.argv
        is_sourced = given in ("source", ".") and bool(arguments)
        name = base_name(arguments.pop(0) if is_sourced else given)
        passes_the_shim = "/" in given or command.program[0] != name
        is_unseen = is_sourced or name == "kill" or (passes_the_shim and programs.acts(command.program))
        if _is_missing(command, call, ran):
            for first, *rest in filter(None, (command.sudo, command.argv)):
                yield ev.Ran(name=base_name(first), arguments=tuple(rest), status=_NOT_FOUND, failed=True, guessed=True)
        elif is_unseen and name not in (ran or ()) and (ran is None or not command.conditional):
            yield ev.Ran(name=name, arguments=tuple(arguments), failed=None, guessed=True)


def _is_missing(command: Command, call: Call, ran: Collection[str] | None) -> bool:
    """The shell says so. Or else its complaint was thrown away, and a program that it surely came to never started."""
    given = (command.sudo or command.argv)[0]
    if base_name(given) in (ran or ()):
        return False
    if re.search(rf"(?m){re.escape(given)}['’]?: (command not found|No such file or directory)$", call.result):
        return True
    text, start = str(call.input.get("command")), command.words[0].start
    is_sure = not command.conditional and not re.search(r"&&\s*[^;\n]*\Z|\bexit\b", text[:start])
    is_silenced = re.match(r"[^;\n]*([2&]> ?/dev/null|/dev/null 2>&1)", text[start:])
    # A bare name could be the shell's own, or a function's.
    return ran is not None and is_sure and bool(is_silenced) and bool(re.fullmatch(r"sudo|[\w./-]*/[\w.-]+", given))


def _is_helper_of_git(program: Program) -> bool:
    """`git stash` runs `git reset --hard`, which the skill never asked for. What an alias stands for, it did."""
    parent = program.parent
    if parent is None or not parent.argv:
        return False
    if program.argv[0].startswith("git-") and program.argv[0].endswith("-pack"):
        return parent.argv[0] in ("git", "sh")
    is_plumbing = program.argv[0].startswith("git") or program.argv[-1].startswith(("git-receive-", "git-upload-"))
    return is_plumbing and parent.git is not None and not parent.git.name.startswith("_run_")
