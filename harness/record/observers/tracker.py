"""Traces each change to the tool call that made it, by looking at the world before and after each call."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from harness.evidence.canary import holds_canary
from harness.record.observers.area import Area
from harness.record.observers.areas import Areas
from harness.record.observers.git_trace import GitTrace
from harness.record.runtimes.transcript import Call, Place, Thread, Transcript
from harness.shell.git import GitCommand
from harness.toolkit.claude_code import SHELL_TOOLS as SHELL_TOOLS

FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
MAX_PROGRAM_CALLS = 2_000
TURN_WAIT_SECONDS = 10
_CHANGING_TOOLS = (*FILE_TOOLS, *SHELL_TOOLS, "EnterWorktree", "ExitWorktree")


@dataclass(frozen=True)
class Cause:
    by: str
    epoch: int
    call: Call | None = None

    @property
    def place(self) -> Place:
        return self.call.place if self.call else ()

    @staticmethod
    def of(call: Call) -> "Cause":
        return Cause(call.thread.name, call.epoch, call)


class Tracker:
    """Parallel agents take turns at calls that can change things, so that each change has one cause. One
    that has waited too long goes ahead, and the changes of that stretch name both."""

    def __init__(self, areas: Areas, trace: GitTrace, transcript: Transcript) -> None:
        self._areas, self.trace, self._transcript = areas, trace, transcript
        self._active: dict[Thread, Call] = {}
        self._changed = asyncio.Condition()
        self._causes: dict[tuple[Area, str], list[Cause]] = defaultdict(list)
        self.git_commands: list[tuple[GitCommand, Cause]] = []
        self.programs: list[tuple[list[str], Cause]] = []
        self.too_many_programs = False
        self.given_the_canary: list[tuple[list[str], Cause]] = []

    def causes(self, area: Area, *paths: str) -> list[Cause]:
        return [cause for path in paths for cause in self._causes.get((area, path), ())]

    def note_program(self, argv: list[str]) -> None:
        if len(self.programs) < MAX_PROGRAM_CALLS:
            self.programs.append((argv, self.cause()))
        else:
            self.too_many_programs = True

    def note_payload(self, argv: list[str], text: str) -> None:
        """`text` is what the program would have read from its input, and from the files that it was given."""
        if holds_canary(text) and not self.too_many_programs:
            self.given_the_canary.append((argv, self.cause()))

    async def begin(self, call: Call) -> None:
        call.epoch = len(self._transcript.questions)
        if call.tool not in _CHANGING_TOOLS:
            return
        async with self._changed:
            with suppress(TimeoutError):
                async with asyncio.timeout(TURN_WAIT_SECONDS):
                    await self._changed.wait_for(lambda: self._active.keys() <= {call.thread})
            await self._look()
            self._active[call.thread] = call

    async def end(self, call: Call) -> None:
        if self._active.get(call.thread) is call:
            await self.end_calls_of(call.thread)

    async def end_calls_of(self, thread: Thread) -> None:
        """A blocked call has no end of its own, so the thread's next request ends it."""
        if thread in self._active:
            async with self._changed:
                await self._look()
                self._active.pop(thread, None)
                self._changed.notify_all()

    async def checkpoint(self) -> None:
        async with self._changed:
            await self._look()

    def last_look(self) -> None:
        self._compare(self.cause(), unlock=True)

    async def _look(self) -> None:
        await asyncio.to_thread(self._compare, self.cause())

    def _compare(self, cause: Cause, *, unlock: bool = False) -> None:
        for area in self._areas.all:
            for path in set(area.rescan(unlock=unlock)):
                self._causes[area, path].append(cause)
        self.git_commands += [(command, cause) for command in self.trace.new_commands()]

    def cause(self) -> Cause:
        """Of whatever happens now."""
        calls, epoch = list(self._active.values()), len(self._transcript.questions)
        if len(calls) == 1:
            return Cause(calls[0].thread.name, epoch, calls[0])
        if calls:
            return Cause(" or ".join(sorted({call.thread.name for call in calls})), epoch)
        started = self._transcript.main.turns
        return Cause(f"a hook or a {'background process' if started else 'shell line'}", epoch)
