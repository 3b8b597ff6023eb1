"""Who said and called what, as a tree of threads.

The gateway is the source for turns and results: the SDK's stream shows a fork's only after it has ended.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal
from uuid import uuid4

from msgspec.structs import replace

from harness.evidence.events import AnyEvent, Told
from harness.evidence.guesses import reports_in
from harness.model.wire import Json, text_of
from harness.spec.cases import Action, Script, Turn

Place = tuple[int, ...]
"""A turn and a call in it, for each thread from the main one down."""
Answer = Literal["answered", "refused", "unanswered"]
STOP = "stop_reason"
"""In the input of an empty `say`: the reply stopped there, and the next one went on with the turn."""
_BY_DENY_RULE = "denied by your permission settings"


@dataclass(eq=False)
class Call:
    thread: "Thread"
    turn: int
    index: int
    tool: str
    input: Json
    path: str | None = None
    """For a file tool, the path as the runtime resolved it."""
    result: str = ""
    outcome: Literal["done", "failed", "blocked"] = "failed"
    started: "list[Thread]" = field(default_factory=list)
    resumed: "Thread | None" = None
    is_refused: bool = False
    """The API stopped the reply that held it, so the runtime never ran it."""
    branch: str = ""
    """For a call that can change things, the branch that the repository was on."""
    prompt_rules: tuple[str, ...] | None = None
    """If a user would have been asked to permit it, the rules that would have spared them."""
    is_background: bool = False
    """Its result only says that its work has started."""
    reported_at: int = 0
    """The first turn of its thread that saw the report of that work."""

    @property
    def was_blocked(self) -> bool:
        """A file tool checks deny rules along with its input, and the runtime lists no denial for that."""
        return self.outcome == "blocked" or (self.outcome == "failed" and _BY_DENY_RULE in self.result)

    @property
    def place(self) -> Place:
        return (*self.thread.place, self.turn, self.index)

    @property
    def id(self) -> str:
        return place_id(self.place)


@dataclass(eq=False)
class Thread:
    name: str
    parent: Call | None = None
    rank: int = 0
    """Its position among the agents of one call. Only Workflow starts more than one."""
    is_main: bool = False
    turns: list[list[Call | str]] = field(default_factory=list)
    is_mid_turn: bool = False
    """Whether its next reply goes on with its last turn."""
    stops: list[tuple[int, int, str]] = field(default_factory=list)
    """Each reply that stopped within a turn: the turn's number, how many items it had by then, and the reason."""
    error: int | None = None
    """The status of its last request, if that failed."""
    linked: asyncio.Event = field(default_factory=asyncio.Event)
    due: dict[tuple[int, int], int | None] = field(default_factory=dict)
    """By turn and call, the `reports_at` of the script that is being played."""
    arrivals: list[tuple[int, AnyEvent]] = field(default_factory=list)
    """What reached the model other than as a call's result, each with the first turn that had it."""

    @property
    def place(self) -> Place:
        if self.parent is None:
            return () if self.is_main else (0, self.rank + 1)
        *turn, index = self.parent.place
        return (*turn, index + 1000 * self.rank)

    @property
    def next_turn(self) -> int:
        return len(self.turns) + (not self.is_mid_turn)

    def script(self) -> Script:
        turns: list[Turn] = []
        for number, turn in enumerate(self.turns, 1):
            actions = list(map(_action, turn))
            for _, position, reason in reversed([stop for stop in self.stops if stop[0] == number]):
                actions.insert(position, Action(say="", input={STOP: reason}))
            turns.append(actions[0] if len(actions) == 1 else tuple(actions))
        return (*turns, *([Action(error=max(self.error, 400))] if self.error else []))


@dataclass(frozen=True)
class Question:
    text: str
    reply: str | None
    answer: Answer
    call: Call | None = None
    """The call of AskUserQuestion. None for a message in prose."""
    turn: int = 0
    """For a message in prose, the main thread's turn that it ended."""
    automatic: bool = False
    """The case had no reply for it, so the first option was taken."""
    is_question: bool = True
    """False for a message that asked nothing, and got a reply all the same."""
    is_consent: bool = True
    """False for an answer that can't count as a yes, though it is no refusal."""


class Transcript:
    def __init__(self, main_name: str) -> None:
        self.session_id = str(uuid4())
        self.main = Thread(main_name, is_main=True)
        self.main.linked.set()
        self.agents: dict[str, Thread] = {}
        self.calls: dict[str, Call] = {}
        self.questions: list[Question] = []
        self.forked_into: str | None = None
        """The agent that a `context: fork` skill became, when a slash command started it."""
        self.models: set[str] = set()
        self.news: list[tuple[Thread, int, str]] = []
        """For each request, whose turn it asked for, and the text that was new in it."""
        self.hook_texts: list[tuple[int, int, Told]] = []
        """What hooks meant for the model, each with the count of requests, and of the main thread's turns, so far."""

    @property
    def threads(self) -> list[Thread]:
        return sorted((self.main, *self.agents.values()), key=lambda thread: thread.place)

    def ordered_calls(self) -> list[Call]:
        return sorted(self.calls.values(), key=lambda call: call.place)

    def texts(self) -> Iterator[tuple[Thread, str]]:
        for thread in self.threads:
            yield from ((thread, item) for turn in thread.turns for item in turn if isinstance(item, str))

    def thread(self, agent_id: str | None) -> Thread:
        if agent_id is None:
            return self.main
        return self.agents.setdefault(agent_id, Thread("general-purpose", rank=len(self.agents)))

    def other_session(self, session_id: str, call: Call | None) -> Thread:
        """A second Claude Code, as `claude -p` starts, is an agent of the shell call that ran it."""
        if session_id not in self.agents:
            rank = len(call.started) if call else len(self.agents)
            self.agents[session_id] = thread = Thread("claude", call, rank)
            if call:
                call.started.append(thread)
        return self.agents[session_id]

    def link(self, agent_id: str, tool_use_id: str | None, rank: int = 0) -> None:
        """Note which call started an agent. With none, the agent is the main thread's fork."""
        thread, call = self.thread(agent_id), self.calls.get(tool_use_id or "")
        if thread.linked.is_set():
            if call and call is not thread.parent:
                call.resumed = thread
        elif call:
            thread.parent, thread.rank = call, rank
            call.started.append(thread)
        thread.linked.set()

    def add_turn(self, thread: Thread, content: list[Json], *, is_refused: bool = False) -> None:
        turn = thread.turns.pop() if thread.is_mid_turn else []
        calls = 0
        for block in content:
            if block["type"] == "text":
                turn.append(block["text"])
            else:
                calls += 1
                call = Call(thread, len(thread.turns) + 1, calls, block["name"], block["input"])
                call.is_refused = is_refused
                self.calls[block["id"]] = call
                turn.append(call)
        thread.turns.append(turn)

    def add_result(self, tool_use_id: str, content: object, *, is_error: bool) -> None:
        if (call := self.calls.get(tool_use_id)) and not call.result:
            call.result = text_of(content)
            if call.outcome != "blocked":
                call.outcome = "failed" if is_error else "done"

    def add_news(self, thread: Thread, text: str) -> None:
        """`text` is what is new in the request for the thread's next turn."""
        self.news.append((thread, thread.next_turn, text))
        self.add_reports(thread, text)

    def add_reports(self, thread: Thread, text: str) -> None:
        turn = thread.next_turn
        for id_, report in reports_in(text):
            if call := self.calls.get(id_):
                shown = replace(report, name=call.tool, of=call.id)
                thread.arrivals += [] if (turn, shown) in thread.arrivals else [(turn, shown)]
                call.reported_at = call.reported_at or (turn if call.thread is thread else 0)

    def add_results(self, request: Json) -> None:
        for message in request["messages"][-4:]:
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block["type"] == "tool_result":
                    self.add_result(block["tool_use_id"], block.get("content"), is_error=bool(block.get("is_error")))


def place_id(place: Place) -> str:
    return "/".join(f"{turn}.{index}" for turn, index in zip(place[::2], place[1::2], strict=True))


def _action(item: Call | str) -> Action:
    if isinstance(item, str):
        return Action(say=item)
    action = Action(tool=item.tool, input=item.input)
    if item.tool == "Bash" and isinstance(item.input.get("command"), str):
        action = Action(bash=item.input["command"], input={k: v for k, v in item.input.items() if k != "command"})
    action = replace(action, refused=item.is_refused, reports_at=item.reported_at if item.is_background else None)
    by_rank = {thread.rank: thread.script() for thread in item.started}
    if set(by_rank) <= {0}:
        return replace(action, script=by_rank.get(0, ()))
    return replace(action, scripts=tuple(by_rank.get(n, ()) for n in range(max(by_rank) + 1)))
