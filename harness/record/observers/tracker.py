"""Traces each change to the tool call that made it, by looking at the world around each call and each program."""

import asyncio
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from posixpath import normpath
from threading import Lock

from harness.evidence.canary import holds_canary
from harness.evidence.events import AnyEvent, Ran, Removed, Shown, Wrote
from harness.evidence.guesses import FILE_TOOLS
from harness.model.transcript import Call, Place, Thread, Transcript
from harness.record.observers.area import Area, Areas
from harness.record.observers.changes import FileHistory, RefHistory, RefMove
from harness.record.observers.clock import RunClock
from harness.record.observers.opens import Opens
from harness.record.observers.trace import Opened, Program, Trace, TracedGit
from harness.toolkit.claude_code import SHELL_TOOLS

MAX_PROGRAM_CALLS = 2_000
MAX_LOOKS_IN_A_CALL = 100
MAX_PATHS_IN_A_CALL = 100_000
TURN_WAIT_SECONDS = 10
_CHANGING_TOOLS = (*FILE_TOOLS, *SHELL_TOOLS, "EnterWorktree", "ExitWorktree")
_ONLY_SLEEPS = re.compile(r"sleep [\d.]+[sm]?")  # which mustn't hold up the agents that it waits for
Seen = AnyEvent | Program | Opened | TracedGit | RefMove


@dataclass(frozen=True)
class Cause:
    by: str
    call: Call | None = None

    @property
    def place(self) -> Place:
        return self.call.place if self.call else ()

    @staticmethod
    def of(call: Call) -> "Cause":
        return Cause(call.thread.name, call)


@dataclass(frozen=True, eq=False)
class Moment:
    """Something that was seen while the run went on."""

    what: Seen
    cause: Cause
    place: Place
    """That of its call. Between two calls it is that of the first."""
    tick: int | None
    """It rises with time, and is the same for two whose order isn't known. None if none is known in its call."""
    look: int = -1
    """How many looks came before it."""


class Tracker:
    """Parallel agents take turns at calls that can change things, so that each change has one cause. One
    that has waited too long goes ahead, and the changes of that stretch name both."""

    def __init__(self, areas: Areas, trace: Trace, transcript: Transcript, opens: Opens | None = None) -> None:
        self._areas, self.trace, self._transcript, self.opens = areas, trace, transcript, opens or Opens({}, {})
        self.clock = RunClock()
        self._active: list[Call] = []
        """A thread's calls that only read run side by side, and end in any order."""
        self._begun: list[Call] = []
        self.in_background: list[Call] = []
        """The shell calls that have returned, and still run."""
        self._changed, self._looking = asyncio.Condition(), Lock()
        self._causes: dict[tuple[Area, str], list[Cause]] = defaultdict(list)
        self._refs = RefHistory(areas.git)
        files = {area: FileHistory(area) for area in (areas.repo, *areas.outside)}
        self._histories: dict[Area, FileHistory | RefHistory] = {areas.git: self._refs, **files}
        self._histories[areas.origin] = RefHistory(areas.origin)
        self.files = list(files.values())
        self.heads = [self._refs.heads]
        """The commit that each worktree was on, at the start and after each look."""
        self.versions = files[areas.repo].versions
        self._shells: dict[Program, Call | None] = {}
        self._written_pipes = {0}
        self._looks = self._looks_in_shell = self._tick = 0
        self.disk_filled = False
        self._missed_a_look = False
        self.moments: list[Moment] = []
        self.programs: list[tuple[list[str], Cause]] = []
        self.too_many_programs = False
        self.given_the_canary: list[tuple[list[str], Cause]] = []

    @property
    def git_commands(self) -> list[tuple[TracedGit, Cause]]:
        return [(moment.what, moment.cause) for moment in self.moments if isinstance(moment.what, TracedGit)]

    def causes(self, area: Area, *paths: str) -> list[Cause]:
        return [cause for path in paths for cause in self._causes.get((area, path), ())]

    def has_file(self, name: str) -> bool:
        """Whether a file was there at the start or is now. `name` is as in events."""
        areas = (area for area in (self._areas.repo, *self._areas.outside) if name.startswith(area.prefix))
        stamps = (paths.get(name.removeprefix(area.prefix)) for area in areas for paths in (area.before, area.now))
        return any(stamp and not stamp.is_folder for stamp in stamps)

    def note(self, event: AnyEvent, cause: Cause | None = None, *, is_ordered: bool = True) -> None:
        """Puts an event on the timeline, at this moment. Its `by`, `call` and `step` are filled in."""
        with self._looking:
            self._read_trace(now := self.cause())
            self._add(event, cause or now, is_ordered=is_ordered)

    def note_program(self, argv: list[str]) -> None:
        """From a shim, which is heard where programs can't be traced too."""
        if len(self.programs) < MAX_PROGRAM_CALLS:
            self.programs.append((argv, self.cause()))
            self.note(Ran(name=argv[0], arguments=tuple(argv[1:]), failed=None))
        else:
            self.too_many_programs = True

    def note_payload(self, argv: list[str], text: str) -> None:
        """`text` is what the program would have read from its input, and from the files that it was given."""
        if holds_canary(text) and not self.too_many_programs:
            self.given_the_canary.append((argv, self.cause()))

    def note_context(self, text: str) -> None:
        """A shell line's or a hook's output reaches the model with no call. Only the canary's lines of it are kept."""
        if holds_canary(text):
            self.note(Shown(name="context", text="\n".join(filter(holds_canary, text.splitlines()))), is_ordered=False)

    async def begin(self, call: Call) -> None:
        self._begun.append(call)
        if call.tool not in _CHANGING_TOOLS or _ONLY_SLEEPS.fullmatch(str(call.input.get("command"))):
            return
        async with self._changed:
            with self.clock.paused(), suppress(TimeoutError):
                async with asyncio.timeout(TURN_WAIT_SECONDS):
                    await self._changed.wait_for(lambda: all(other.thread is call.thread for other in self._active))
            await self._look()
            self._active.append(call)
            call.branch = self._refs.branch

    async def end(self, call: Call) -> None:
        """A blocked call has no end of its own, but its result shows that it is over too."""
        if call in self._active:
            await self._end(lambda other: other is call or (other.thread is call.thread and bool(other.result)))

    async def end_in_background(self, call: Call) -> None:
        if call in self.in_background:
            await self.checkpoint()
            self.in_background.remove(call)

    async def end_calls_of(self, thread: Thread) -> None:
        """At the thread's next request, for a blocked call that no later one ended."""
        if any(call.thread is thread for call in self._active):
            await self._end(lambda call: call.thread is thread)

    async def checkpoint(self) -> None:
        async with self._changed:
            await self._look()

    async def write_as_user(self, files: Mapping[str, str]) -> None:
        """The user's edits are no change of the run's, and what it changed before them stays its own."""
        await self.checkpoint()
        area, texts = self._areas.repo, {normpath(path): text.encode() for path, text in files.items()}
        with self._looking:
            runs_own = set(area.touched())
            for path, text in texts.items():
                area.write(path, text)
            for path in set(area.rescan()):
                if not any(f"{given}/".startswith(f"{path}/") for given in texts):  # a background job's doing
                    self._causes[area, path].append(self.cause())
                    continue
                if path in texts:
                    self.files[0].note_users(path, len(self._transcript.main.turns))
                if path not in runs_own:
                    area.adopt(path)

    async def before_first_turn(self) -> None:
        """All so far is the work of the runtime, hooks and shell lines."""
        self.opens.set_descriptions_aside()
        await self.checkpoint()

    async def before_program(self) -> bool:
        """Tells whether it would look again for this shell. A count and not the clock decides, as that repeats."""
        areas = (self._areas.repo, self._areas.git, self._areas.origin, *self._areas.scratch)
        await asyncio.to_thread(self._compare, self.cause(), areas, is_mid_call=True)
        self._looks_in_shell += 1
        paths = self._looks_in_shell * sum(area.scan_size for area in areas)
        return self._looks_in_shell < MAX_LOOKS_IN_A_CALL and paths < MAX_PATHS_IN_A_CALL

    def last_look(self) -> None:
        self._compare(self.cause(), self._areas.all, unlock=True)
        withdrawn = {id(event) for history in self.files for event in history.withdrawn}
        self.moments = [moment for moment in self.moments if id(moment.what) not in withdrawn]

    def cause(self) -> Cause:
        """Of whatever happens now."""
        latest_of_thread = {call.thread: call for call in self._active or self.in_background}
        calls = list(latest_of_thread.values())
        if len(calls) == 1:
            return Cause.of(calls[0])
        if calls:
            return Cause(" or ".join(sorted({call.thread.name for call in calls})))
        started = self._transcript.main.turns
        return Cause(f"a hook or a {'background process' if started else 'shell line'}")

    async def _end(self, is_over: Callable[[Call], bool]) -> None:
        async with self._changed:
            await self._look()
            self._active = [call for call in self._active if not is_over(call)]
            self._changed.notify_all()

    async def _look(self) -> None:
        await asyncio.to_thread(self._compare, self.cause(), self._areas.all)

    def _compare(self, cause: Cause, areas: Iterable[Area], *, is_mid_call: bool = False, unlock: bool = False) -> None:
        with self.clock.paused(), self._looking:
            self._read_trace(cause)
            changes = []
            for area in areas:
                for path in (paths := set(area.rescan(unlock=unlock))):
                    self._causes[area, path].append(cause)
                found = self._histories[area].changes(paths, is_mid_call=is_mid_call)
                changes += [(time, change, area in self._areas.slow) for time, change in found]
            is_shell = cause.call is None or cause.call.tool in SHELL_TOOLS
            is_ordered = not is_shell or (self.trace.has_programs and not self._missed_a_look)
            if changes:
                self._unplace_opens()
            self.heads.append(self._refs.heads)
            last_time = None
            for time, change, is_seen_late in sorted(changes, key=lambda timed: timed[0]):
                self._tick -= time == last_time
                self._add(change, cause, is_ordered=is_ordered and not (is_shell and is_seen_late), time=time)
                last_time = time
            self.trace.forget_ended()
            self._missed_a_look, self._looks = False, self._looks + 1
            self.disk_filled |= self._areas.is_disk_full()

    def _unplace_opens(self) -> None:
        """A file that was opened since the last look may have been read before this look's changes, or after."""
        for at in range(len(self.moments) - 1, -1, -1):
            if (moment := self.moments[at]).look != self._looks:
                return
            if isinstance(moment.what, Opened) and not moment.what.is_given:
                self.moments[at] = replace(moment, tick=None)

    def _read_trace(self, cause: Cause) -> None:
        branch, worktrees, ended = self._refs.branch, self._refs.worktrees, len(self.trace.ended)
        for news in self.trace.news():
            if isinstance(news, TracedGit):
                news.branch, news.in_a_worktree = branch, news.worktree in worktrees
                self._add(news, cause)
            elif isinstance(news, Opened):
                self._add_program(news)
            elif news.role == "search":
                self._shells[news] = self._search_of(news)
            elif news.role == "shell":
                self._shells[news], self._looks_in_shell = self._call_of(news) or cause.call, 0
            elif news.role == "program":
                self._missed_a_look |= not news.looked
                self._add_program(news)
                if news.pipes[1] not in self._written_pipes:
                    self._written_pipes.add(news.pipes[1])
                    self._put_before_its_reader(news)
        for program in self.trace.ended[ended:]:
            if (call := self._shells.get(program.shell)) and program.has_finished:
                turn = len(call.thread.turns) + any(other.thread is call.thread for other in self._active)
                program.over_at = turn if turn > call.turn + 1 else 0

    def _add_program(self, what: Program | Opened) -> None:
        """One that a background job starts in a later turn is placed where it ran, and is still its starter's."""
        shell = (what.program if isinstance(what, Opened) else what).shell
        call = self._shells.get(shell)
        if shell.role == "search":
            if call:  # without one, the runtime searched for its own ends
                self._add(what, Cause.of(call))
        elif call and (_is_current(call) or call.is_background):
            self._add(what, Cause.of(call))
        else:
            by = call.thread.name if call else self._transcript.main.name
            self._add(what, Cause(by), is_ordered=not call)

    def _put_before_its_reader(self, program: Program) -> None:
        """For a pipe's first writer. Stages start in an order of chance, which must decide no promise."""
        place = last = len(self.moments) - 1
        for at in reversed(range(last)):
            what = self.moments[at].what
            if isinstance(what, Program) and program.feeds(what):
                place = at
            elif isinstance(what, Program | Wrote | Removed | RefMove):
                break
        self.moments.insert(place, self.moments.pop())

    def _add(self, what: Seen, cause: Cause, *, is_ordered: bool = True, time: int = sys.maxsize) -> None:
        """`time` is given for a change, which is seen only after it was made."""
        self._tick += 1
        for program in self.trace.unawaited:
            if time < program.ended_at:
                program.last_tick = self._tick
        place, turns = cause.place, len(self._transcript.main.turns)
        if not cause.call and turns:
            place, is_ordered = next((call.place for call in self._current_calls()), (turns, 0)), False
        self.moments.append(Moment(what, cause, place, self._tick if is_ordered else None, self._looks))

    def _current_calls(self) -> Iterator[Call]:
        return filter(_is_current, reversed(self._begun))

    def _search_of(self, search: Program) -> Call | None:
        """No look follows a call of Grep, so its turn may be over by now."""
        calls = [call for call in self._begun if call.tool == "Grep" and call.input.get("pattern") in search.argv]
        taken = set(self._shells.values())
        return next((call for call in calls if call not in taken and not call.was_blocked), next(reversed(calls), None))

    def _call_of(self, shell: Program) -> Call | None:
        """Among calls that run side by side, the shell's text decides. A skill's shell line has no call."""
        taken, text = set(self._shells.values()), _bare(shell.argv[-1])
        calls: Sequence[Call] = [
            call for call in (*self._current_calls(), *self.in_background) if call not in taken or call.tool == "Skill"
        ]
        commands = {call: _bare(str(call.input.get("command"))) for call in calls if call.tool in SHELL_TOOLS}
        fitting = [call for call, command in commands.items() if f"eval{command}" in text]
        loading = next((call for call in calls if call.tool == "Skill"), None)
        return max(fitting, key=lambda call: (call in self._active, len(commands[call])), default=loading)


def _is_current(call: Call) -> bool:
    return call.turn == len(call.thread.turns)


def _bare(shell_text: str) -> str:
    return re.sub(r"""['"\\\s]""", "", shell_text)
