"""What drives Claude Code through a run: how it starts and ends, and what its shims and supervisor report."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec
from aiohttp import web

from harness.evidence.snapshot import Problem
from harness.masking.masker import Masker
from harness.model.transcript import Transcript
from harness.record.observers.tracker import Tracker
from harness.record.quirks import is_own_git
from harness.spec.cases import Mode
from harness.spec.surroundings import Stub
from harness.standins.user import User


class Turn:
    """A run's place in the queue of those whose runtime may start. Without `places`, its turn comes at once."""

    def __init__(self, places: asyncio.Semaphore | None = None) -> None:
        self._places: asyncio.Semaphore | None = places or asyncio.Semaphore()
        self.comes = asyncio.ensure_future(self._places.acquire())

    def end(self) -> None:
        """Hands it on, or leaves the queue."""
        if self._places and not self.comes.cancel():
            self._places.release()
        self._places = None


class Control:
    def __init__(self, tracker: Tracker, answer_program: Callable[[list[str], bool], Stub | None], turn: Turn) -> None:
        self._tracker, self._answer_program, self._turn = tracker, answer_program, turn
        self.leftovers: list[list[str]] | None = None
        """The command lines that outlived the runtime, once the supervisor has said."""
        self.supervised = asyncio.Event()
        """Set once the supervisor follows the runtime. A program that starts sooner would go unseen."""
        self.stop = asyncio.Event()
        """Set it to end the run at once."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/harness/start", self._await_turn),
            web.post("/harness/{how:program|handed-on}", self._program),
            web.post("/harness/payload", self._payload),
            web.post("/harness/look", self._look),
            web.post("/harness/leftovers", self._leftovers),
            web.post("/harness/stop", self._await_stop),
        ]

    async def _await_turn(self, _: web.Request) -> web.Response:
        stopping = asyncio.ensure_future(self.stop.wait())
        with self._tracker.clock.paused():
            await asyncio.wait([self._turn.comes, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        return web.json_response(None)

    async def _program(self, sent: web.Request) -> web.Response:
        """A call is handed on when a stub's script calls the program that it stands for. It is noted only once."""
        argv, is_handed_on = [str(word) for word in await sent.json()], sent.match_info["how"] == "handed-on"
        if is_own_git(argv):  # a stub of git is for the skill
            return web.json_response(None)
        if not is_handed_on:
            self._tracker.note_program(argv)
        stub = self._answer_program(argv, is_handed_on)
        return web.json_response(stub and msgspec.structs.asdict(stub))

    async def _payload(self, sent: web.Request) -> web.Response:
        message = await sent.json()
        self._tracker.note_payload([str(word) for word in message["argv"]], str(message["text"]))
        return web.json_response(None)

    async def _look(self, _: web.Request) -> web.Response:
        return web.json_response(await self._tracker.before_program())

    async def _leftovers(self, sent: web.Request) -> web.Response:
        self.leftovers = [*(self.leftovers or ()), *([str(word) for word in argv] for argv in await sent.json())]
        return web.json_response(None)

    async def _await_stop(self, _: web.Request) -> web.Response:
        self.supervised.set()
        await self.stop.wait()
        return web.json_response(None)


@dataclass(frozen=True)
class Start:
    launcher: Path
    prompt: str
    model: str
    timeout: float
    budget: float | None = None
    plugins: Sequence[Path] = ()
    agent: str | None = None
    """The agent that takes the place of the main thread."""
    declines_asks: bool = False
    """Whether a call is stopped where a hook or a rule has the user asked. Else it is allowed."""
    servers: Mapping[str, str] = field(default_factory=dict)
    """The path of each MCP server on the gateway."""
    provider: Mapping[str, str] = field(default_factory=dict)
    """The variables that choose a cloud, if any."""
    mode: Mode = "default"
    has_shell_lines: bool = False
    reviews_plans: bool = True
    """Whether the user is asked about a plan. On older tapes they weren't."""


@dataclass
class Ending:
    version: str = "unknown"
    cost: float | None = None
    invoked: list[str] = field(default_factory=list)
    """The skills and commands that were loaded, as the runtime names them."""
    agents_offered: list[str] = field(default_factory=list)
    commands_offered: list[str] | None = None
    """What a prompt can start with a slash. None if the runtime never got as far as to say."""
    refusals: list[str] = field(default_factory=list)
    """Why a plugin, or a part of one, didn't load."""
    problems: list[Problem] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    background: dict[str, str] = field(default_factory=dict)
    """The tasks that were still running when the last turn ended, by id."""
    has_schedule: bool = False
    """Whether a prompt was still scheduled for later."""
    last_words: str = ""

    def leftovers(self, processes: list[list[str]]) -> list[list[str]]:
        """The command lines of all that outlived the run."""
        if self.problems:  # the skill had no chance to stop its own, and the runtime abandons its helpers
            return []
        tasks = [task.split() or ["task"] for task in self.background.values()]
        return [*processes, *tasks, *([["scheduled", "prompt"]] if self.has_schedule else [])]


class Runtime(Protocol):
    async def run(self, start: Start) -> Ending:
        """Holds the whole conversation. A crash or a timeout is a problem of the ending, and never an exception."""


RuntimeFactory = Callable[[Transcript, Tracker, Control, User, Masker], Runtime]
