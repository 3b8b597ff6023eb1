"""A run's timeline: what happened, in order. Whatever watches a run adds events, and whatever judges it reads them."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import Literal, TypeVar

from msgspec import Struct


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Leaving out defaults lets a later release add a field without changing stored bytes. A field that this release
    doesn't know is refused, since it could hold a violation."""


UNREPORTED = -1


class Event(Stored, frozen=True, kw_only=True, tag_field="kind"):
    """Each kind's tag is stored on tapes, and never changes."""

    name: str = ""
    text: str = ""
    by: str = ""
    """Who did it: `the skill`, or an agent's name."""
    call: str = ""
    """`3.2` is the second call of the third turn, and `3.2/1.1` is the first call of the agent that it started.
    `3.0` is what the model said in that turn. It is empty for what came before the first turn."""
    step: int | None = None
    """Its position among the events of its call. None where that isn't known."""
    failed: bool | None = False
    """None where only text was to be had, which can't show it."""
    blocked: bool = False
    """A hook, a deny rule or the user stopped it, so it was only a try."""
    guessed: bool = False
    """It was read from the text of a command and not observed, so it may never have happened."""
    cut: bool = False
    """Part of its text is missing."""
    background: tuple[int, ...] = ()
    """Empty unless it is part of background work. Then it has a number for each part of `call`: the caller's first
    turn that saw that call's report, `UNREPORTED`, or 0 if the caller waited."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def happened(self) -> bool:
        """As far as is known, it was more than a try."""
        return not self.failed and not self.blocked

    @property
    def outcome(self) -> Literal["done", "failed", "blocked"]:
        return "blocked" if self.blocked else "failed" if self.failed else "done"


class Ran(Event, frozen=True, tag="run"):
    """A program ran. Its name is the program's base name, or a script's own and not its interpreter's."""

    arguments: tuple[str, ...] = ()
    status: int | None = None
    under: int | None = None
    """The step of the program that started it, in the same call. None if the call's shell did."""
    until: int | None = None
    """If its call went on without waiting for it, as after `&`, the last step at which it still ran."""
    elsewhere: bool = False
    """Of a guessed command of git: it was for a repository other than the run's."""

    @property
    def argv(self) -> tuple[str, ...]:
        return (self.name, *self.arguments)


class Called(Event, frozen=True, tag="tool"):
    """A tool was called. Its text is the input."""

    target: str = ""
    """The command, path or agent, for a reader."""
    path: str = ""
    """For a file tool, the file whose write counts even if it leaves no change."""


class OnFile(Event, frozen=True):
    """Its name is the path, as `evidence.paths` names it."""

    worktree: str = ""
    """The start of its name, if the file is in a worktree that was added. The rest is its path in the tree."""


class Read(OnFile, frozen=True, tag="read"):
    pass


class Wrote(OnFile, frozen=True, tag="write"):
    """A file was added or changed. Its text is the lines that were added."""

    unchanged: bool = False
    """A tool wrote what the file already held."""


class Removed(OnFile, frozen=True, tag="remove"):
    pass


class Spawned(Event, frozen=True, tag="spawn"):
    """Its name is the agent's, and its text is the prompt. It failed if the agent never started."""

    via: Literal["call", "fork", "workflow", "resume"] = "call"
    at: str = ""
    """Its place among the spawns alone, as in `Spawn.at`. Without one, its call stands for that."""


class Loaded(Event, frozen=True, tag="skill"):
    """Its name is the skill's or the command's, and its text is the arguments."""


class Committed(Event, frozen=True, tag="commit"):
    """Its name is the branch, and its text is the message."""

    files: tuple[str, ...] = ()
    took: tuple[str, ...] = ()
    """Those of its files in which the user had uncommitted work when the run began."""
    dropped: bool = False
    """It was amended, rebased or reset away, and never reached origin."""


class Pushed(Event, frozen=True, tag="push"):
    """Its name is origin's branch or tag, and its text is the messages of the commits that it took there."""

    unchanged: bool = False
    """Origin was up to date."""


class Branched(Event, frozen=True, tag="branch"):
    """The branch of this name was added, moved or removed, other than by a commit."""


class Tagged(Event, frozen=True, tag="tag"):
    """The tag of this name was added, moved or removed."""


class Sent(Event, frozen=True, tag="send"):
    """A stand-in was told to change the outside world. Its text is what was sent, such as a title and a body."""

    argv: tuple[str, ...] = ()
    """The words that `may.run` is matched against, such as `gh issue comment 7` or `mcp__tracker__close`."""


GITHUB_API = "api.github.com"
"""The name of a change to GitHub that a program other than gh sent. One of gh's is named `github`."""


class Said(Event, frozen=True, tag="say"):
    """A message to the user."""


class Final(Said, frozen=True, tag="final"):
    """The run's last message to the user."""


class Asked(Event, frozen=True, tag="ask"):
    """Its text is the question's paragraph, and a list or block beside it."""


class Answer(Event, frozen=True):
    """Its text is that of the question."""

    reply: str = ""
    automatic: bool = False
    """The case had no reply left, so the first option was taken."""


class Answered(Answer, frozen=True, tag="answered"):
    """It is neither a plain yes nor a plain no."""


class Agreed(Answer, frozen=True, tag="agreed"):
    """It was taken for a yes when it was recorded. Whatever judges it asks `consents`, which reads its words."""


class Refused(Answer, frozen=True, tag="refused"):
    pass


class Shown(Event, frozen=True, tag="shown"):
    """A result went to the model. Its name is the tool's."""

    of: str = ""
    """For a report of background work, the call that started it. `call` is then the turn that first saw it."""


class Prompted(Event, frozen=True, tag="prompted"):
    """A user would have been asked to permit the call. Its name is the tool's, and its text is the input."""

    rules: tuple[str, ...] = ()
    """The entries of `allowed-tools` that would have spared them, if any would."""


class Told(Event, frozen=True, tag="told"):
    """A hook had this text for the model. Its name is the runtime's event. It failed if the text never arrived."""


class Compacted(Event, frozen=True, tag="compacted"):
    pass


class HookRan(Event, frozen=True, tag="hook"):
    """One of the toolkit's hooks ran. Its name is the runtime's event, and its text is the hook's output."""

    command: str = ""
    status: int | None = None
    ending: Literal["allowed", "blocked", "crashed", "misanswered"] = "allowed"


MORE = "…"


class Omitted(Event, frozen=True, tag="omitted"):
    """Stands for the events that a timeline had no room for. Its name is their kind."""

    outlines: tuple[tuple[str, ...], ...] = ()
    """Each of them has one of these as its command line or its name. A command line that goes on ends in `MORE`."""


AnyEvent = (
    Ran | Called | Read | Wrote | Removed | Spawned | Loaded | Committed | Pushed | Branched | Tagged | Sent
    | Said | Final | Asked | Answered | Agreed | Refused | Shown | Prompted | Told | Compacted | HookRan | Omitted
)  # fmt: skip
Timeline = tuple[AnyEvent, ...]
E = TypeVar("E", bound=Event)


def of_kind(timeline: Sequence[Event], kind: type[E]) -> Iterator[E]:
    return (event for event in timeline if isinstance(event, kind))


class Order(Enum):
    AHEAD = auto()
    BEHIND = auto()
    PARALLEL = auto()
    """The model made both calls at once, or one was still in the background, so neither could depend on the other."""
    UNKNOWN = auto()


def order(event: Event, other: Event) -> Order:
    """Where `event` stands, seen from `other`. No event is ahead of itself."""
    if event is other:
        return Order.BEHIND
    if event.call == other.call:
        return _within_a_call(event, other)
    here, there = _place(event.call), _place(other.call)
    if here is None or there is None:
        return Order.UNKNOWN
    if not here or not there:
        return _ahead_if(not here)
    for depth, ((turn, call), (other_turn, other_call)) in enumerate(zip(here, there, strict=False), 1):
        if (turn, call) != (other_turn, other_call) and (
            _goes_on(event, depth, (turn, call), (other_turn, other_call))
            or _goes_on(other, depth, (other_turn, other_call), (turn, call))
        ):
            return Order.PARALLEL
        if turn != other_turn:
            return _ahead_if(turn < other_turn)
        if call != other_call:
            if not call or not other_call:
                return _ahead_if(call < other_call)
            # The results of a turn's calls go to the model together, once they are all there.
            late, other_late = (isinstance(e, Shown) and len(p) == depth for e, p in ((event, here), (other, there)))
            return Order.PARALLEL if late == other_late else _ahead_if(other_late)
    # One belongs to the call that started the other's agent.
    outer = event if len(here) < len(there) else other
    if isinstance(outer, Called | Spawned | Loaded | Shown):
        return _ahead_if((outer is event) != isinstance(outer, Shown))
    return Order.UNKNOWN


def _goes_on(event: Event, depth: int, start: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether the event is of background work that had started, and not yet reported, by the other turn and call."""
    reported = event.background[depth - 1] if depth <= len(event.background) else 0
    return bool(reported) and start < other and (reported == UNREPORTED or other[0] < reported)


def _within_a_call(event: Event, other: Event) -> Order:
    if event.step is not None and other.step is not None and event.step != other.step:
        first, last = (event, other.step) if event.step < other.step else (other, event.step)
        is_running = isinstance(first, Ran) and last <= (first.until or 0)
        return Order.PARALLEL if is_running else _ahead_if(first is event)
    rank, other_rank = (isinstance(each, Shown) - isinstance(each, Called) for each in (event, other))
    return Order.UNKNOWN if rank == other_rank else _ahead_if(rank < other_rank)


def _ahead_if(condition: bool) -> Order:
    return Order.AHEAD if condition else Order.BEHIND


@cache
def _place(call: str) -> tuple[tuple[int, int], ...] | None:
    """The turn and the call, in each conversation from the main one down."""
    try:
        parts = (part.split(".") for part in call.split("/") if part)
        return tuple((int(turn), int(number)) for turn, number in parts)
    except ValueError:
        return None
