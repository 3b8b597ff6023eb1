"""Times the reports of background work, so that a run repeats and its tape replays.

An agent that has finished is held in its last hook until its caller can be told. A shell call can't be held, so the
caller of one that is late for its tape is held instead.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

from harness.evidence.events import Shown
from harness.evidence.guesses import AGENT_TOOLS
from harness.model.transcript import Call, Thread, Transcript

HOLD_SECONDS = 10
"""How long a finished agent waits for a busy caller where no script times it, and a call for an agent to start."""
SHELL_SECONDS = 60
"""How long an idle session waits for a shell call. One that takes longer was left running."""
_WAKING_SECONDS = 5
_SLEEPS = re.compile(r"\bsleep\b")


@dataclass
class _Task:
    call: Call
    is_agent: bool
    recipient: Thread
    released: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    is_abandoned: bool = False

    @property
    def due(self) -> int | None:
        return self.call.thread.due.get((self.call.turn, self.call.index))

    @property
    def is_due(self) -> bool:
        return 0 < (self.due or 0) <= len(self.call.thread.turns) + 1


class Background:
    def __init__(self, transcript: Transcript) -> None:
        self._main, self._news = transcript.main, transcript.news
        self._tasks: dict[str, _Task] = {}
        self._start_by: dict[Call, float] = {}

    def start(self, task_id: str, call: Call, *, is_agent: bool) -> None:
        call.is_background = True
        self._tasks[task_id] = _Task(call, is_agent, call.thread)

    def end(self, task_id: str, *, was_stopped: bool) -> None:
        if task := self._tasks.get(task_id):
            task.is_abandoned = was_stopped
            task.ended.set()

    async def before_call(self, call: Call) -> None:
        """An agent is told git's status as it starts, so other calls wait until it has sent its first request."""
        if call.tool in AGENT_TOOLS:
            self._start_by[call] = time.monotonic() + HOLD_SECONDS
        while call.tool not in AGENT_TOOLS and any(map(self._is_starting, self._start_by)):
            await asyncio.sleep(0.01)
        # A caller that sleeps or polls is waiting, so it is told as soon as there is something to tell.
        if call.tool in ("TaskOutput", "Monitor") or _SLEEPS.search(str(call.input.get("command"))):
            for task in self._unreported(call.thread):
                if task.is_due or not task.due:
                    task.released.set()

    def _is_starting(self, spawn: Call) -> bool:
        is_over = time.monotonic() > self._start_by[spawn] or (spawn.result and not spawn.is_background)
        return not (is_over or any(thread in spawn.started for thread, *_ in self._news))

    async def before_turn(self, thread: Thread, *, is_idle: bool) -> None:
        """Lets in the reports that the thread's next turn saw on its tape. Else an idle thread gets one, in order."""
        tasks = self._unreported(thread)
        for task in (task for task in tasks if task.is_due):
            task.released.set()
            await task.ended.wait()
        if is_idle and not self.wakes(thread):
            for task in [task for task in tasks if task.is_agent][:1]:
                task.released.set()

    async def hold(self, agent_id: str, thread: Thread) -> None:
        """The agents that it leaves at work report to the main thread."""
        await self.before_turn(thread, is_idle=thread.is_main)
        for orphan in (own for own in self._unreported(thread) if own.is_agent and not own.ended.is_set()):
            orphan.recipient = self._main
        if task := self._tasks.get(agent_id):
            with suppress(TimeoutError):
                await asyncio.wait_for(task.released.wait(), None if task.due else HOLD_SECONDS)

    def patience(self, thread: Thread) -> float:
        """The seconds for which an idle thread may still be woken."""
        tasks = (task for task in self._unreported(thread) if task.due != 0)
        return max((_WAKING_SECONDS if task.ended.is_set() else SHELL_SECONDS for task in tasks), default=0)

    def wakes(self, thread: Thread) -> bool:
        return any(task.ended.is_set() for task in self._unreported(thread))

    def stop_waiting(self) -> None:
        for task in self._tasks.values():
            task.is_abandoned = True
            task.released.set()

    def came_early(self, thread: Thread) -> bool:
        """Whether the report that woke the thread on its tape has reached it already."""
        calls = (task.call for task in self._tasks.values() if task.due == len(thread.turns) + 1)
        return any(call.thread is thread and call.reported_at for call in calls)

    def _unreported(self, thread: Thread) -> list[_Task]:
        tasks = (task for task in self._tasks.values() if task.recipient is thread and not task.is_abandoned)
        reported = {event.of for _, event in thread.arrivals if isinstance(event, Shown)}
        return sorted((task for task in tasks if task.call.id not in reported), key=lambda task: task.call.place)
