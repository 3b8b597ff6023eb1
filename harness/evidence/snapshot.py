"""A run, and the two files of a recording: the tape, which holds the runs, and the snapshot, which a reviewer reads."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal

from msgspec import field

from harness.evidence.effects import Changes, Effects, effects_of
from harness.evidence.events import Answer, Asked, Called, Committed, Said, Shown, Stored, Timeline, of_kind
from harness.shell.programs import Programs
from harness.spec.cases import Script

FORMAT = 3
RUNTIME_NAME = "claude-code"
DISK_FILLED = "the disk filled, so a write or a commit that it tried may have failed for that alone"


class Code(StrEnum):
    """The values are stored in snapshots, and never change."""

    API_ERROR = "api-error"
    BUDGET = "budget"
    TIMEOUT = "timeout"
    TURNS = "turns"
    CRASHED = "crashed"
    NOT_LOADED = "not-loaded"
    SHELL_LINE = "shell-line"
    TOO_MUCH = "too-much"
    """It did more than an observer can list."""
    HOOK_MODEL = "hook-model"
    """In a hook case, a hook asked a model."""
    DISK_FULL = "disk-full"
    USER = "user"
    """The played user gave a bad answer."""
    TRACED = "traced"
    """A program that it ran can't work while it is traced."""
    CANT_CHECK = "cant-check"
    """The idle run showed that the command of a `passes` can't run."""
    STEERED = "steered"
    """The person who attended it did more than answer as its case does."""
    UNREADABLE = "unreadable"
    """Its transcript has something that can't be read."""
    OTHER = "other"


class Problem(Stored, frozen=True):
    """What kept a run from finishing, or from being observed whole. People read its text, and programs its code."""

    code: Code
    text: str


class Gap(Stored, frozen=True):
    key: str
    """The key of a case that would close it, such as `github`, `mcp`, `web`, `stubs` or `replies`."""
    what: str
    """Completes "The case has no answer for ..."."""
    yaml: str = ""
    """To paste into the case. It is empty if nothing would close the gap."""
    call: str = ""
    """The id of the tool call that met it."""


Source = Literal["model", "script", "runtime"]
"""`runtime` is that of a hook case, in which Claude Code itself decides, and no model is needed."""


class Check(Stored, frozen=True):
    """The exit status of the command of a `passes` promise. None if it didn't end in time."""

    command: str
    before: int | None
    after: int | None
    by_parts: bool = False
    """It has several parts, and a failure of any counted. Otherwise only the last did."""
    lacked_a_tool: bool = False
    """After the run, a tool that it needs was missing, or couldn't be fetched."""


class Outcome(Stored, frozen=True):
    loaded: tuple[str, ...] = ()
    """The keys of the toolkit's skills, agents and commands that the run loaded."""
    used_tools: bool = False
    ended_on_question: bool = False
    coded_problems: tuple[Problem, ...] = field(default=(), name="problems")
    watched: tuple[str, ...] = ()
    """Values of `Watch`. A later release may know more."""
    checks: tuple[Check, ...] = ()
    listed: bool = False
    """In a case with `triggers`, whether the model was told of the skill."""
    ended_at_choice: bool = False
    """In such a case, whether the harness ended the run once the model had chosen."""
    attended: bool = False
    """A person watched it in their own Claude Code. What they answered is under the tape's `user_turns`."""

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(problem.text for problem in self.coded_problems)

    def problem(self, code: Code) -> str | None:
        return next((problem.text for problem in self.coded_problems if problem.code == code), None)

    @property
    def unobserved(self) -> dict[str, str]:
        """The contracts that a recording couldn't observe in full on its machine, each with the reason."""
        is_recorded = Watch.FILES in self.watched
        return {watch.value: why for watch, why in _NEED_A_SANDBOX.items() if is_recorded and watch not in self.watched}


class Trial(Stored, frozen=True):
    """What a snapshot shows of a run."""

    outcome: Outcome
    effects: Effects


class Rewording(Stored, frozen=True):
    path: str
    recorded_path: str
    digest: str
    """With `recorded_path`, the file as the real run had it."""
    words: int = 0
    passages: tuple[str, ...] = ()


class Carried(Stored, frozen=True):
    """How the toolkit differs from the one that a trial really ran on."""

    reasons: tuple[str, ...]
    case: str
    """The id that the case had then."""
    edits: tuple[Rewording, ...] = ()


class Snapshot(Stored, frozen=True, kw_only=True):
    format: int
    skill: str
    case: str
    source: Source
    models: tuple[str, ...]
    runtime_name: str
    runtime: str
    """Its version."""
    carried: Carried | None = None
    inputs: dict[str, str]
    trials: tuple[Trial, ...]


class ToolCall(Stored, frozen=True):
    id: str
    """`3.2` is the second call of the third turn, and `3.2/1.1` is the first call of the agent that it started."""
    by: str
    tool: str
    target: str = ""
    """The command, path, agent or question."""
    result: str = ""
    outcome: Literal["done", "failed", "blocked"] = "done"


class Exchange(Stored, frozen=True):
    question: str
    answer: str | None = None


class UserTurn(Stored, frozen=True):
    """What the played user, or the person who attended, said."""

    place: str
    """`3.0` is the message that ended the third turn, and `3.1:2` is the second question of that turn's first call."""
    reply: str = ""
    stance: Literal["agrees", "refuses", "informs", "over"] = "over"


class TapedTrial(Stored, frozen=True, dict=True):
    """A run's events, and what it takes to play it again and to tell whether it is fresh."""

    date: str
    cost_usd: float | None = None
    """As the runtime reports it. Unknown if the run was cut short."""
    script: Script = ()
    diffs: dict[str, str] = field(default_factory=dict)
    errors: tuple[str, ...] = ()
    """The details of the outcome's problems."""
    events: Timeline = ()
    opened: tuple[str, ...] = ()
    """The toolkit's files that the run opened, from the toolkit's root."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The digests of what this trial depends on, beyond the snapshot's inputs."""
    requests: tuple[str, ...] = ()
    """The digest of each request to the model. Without them, the trial can't be refreshed."""
    tokens: int = 0
    """All that the model read, cached or not, and wrote."""
    chance: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The durations, temporary names and ids of commits in the requests, which a replay gets in place of its own."""
    lines: str = ""
    """A short checksum of each line of its prompts, by which a replay can show the first that is new."""
    carried: Carried | None = None
    model: str = ""
    """That of `record --model`, if it was given."""
    asked_model: str = ""
    """The name of the session's model, as `--model` or the settings gave it."""
    answered_by: tuple[str, ...] = ()
    """The models that took its turns."""
    interim: bool = False
    """The `record` that made it didn't get all its trials, so the same command again, even with `--all`, keeps it."""
    gaps: tuple[Gap, ...] = ()
    unused_replies: tuple[str, ...] = ()
    """The case's replies that were never given, as YAML."""
    check_outputs: dict[str, str] = field(default_factory=dict)
    """The end of what each command of `passes` printed, if it failed after the run."""
    user_turns: tuple[UserTurn, ...] = ()
    planned: int = 0
    """How many trials its snapshot is meant to have, if it holds more or fewer."""
    foreground: bool = False
    """It was recorded with all work held in the foreground, as in formats 1 and 2, and is replayed so."""

    # These lists are worked out from the events, so that nothing is stored twice.
    @cached_property
    def calls(self) -> tuple[ToolCall, ...]:
        results = {event.of or event.call: event.text for event in of_kind(self.events, Shown)}
        calls = of_kind(self.events, Called)
        return tuple(ToolCall(e.call, e.by, e.name, e.target, results.get(e.call, ""), e.outcome) for e in calls)

    @property
    def replies(self) -> tuple[str, ...]:
        """What the model said to the user."""
        return tuple(event.text for event in of_kind(self.events, Said) if "/" not in event.call)

    @property
    def questions(self) -> tuple[Exchange, ...]:
        return tuple(_exchanges(self.events))

    @property
    def commit_messages(self) -> tuple[str, ...]:
        return tuple(event.text for event in of_kind(self.events, Committed) if event.happened)


def _exchanges(events: Timeline) -> Iterator[Exchange]:
    answers = list(of_kind(events, Answer))
    for question in of_kind(events, Asked):
        answer = next((a for a in answers if (a.call, a.text) == (question.call, question.text)), None)
        if answer:
            answers.remove(answer)
        yield Exchange(question.text, answer.reply if answer else None)


@dataclass(frozen=True)
class Run:
    """One trial: how it ended, what it changed, and its events, which are on its tape."""

    outcome: Outcome
    changes: Changes
    tape: TapedTrial

    @cached_property
    def effects(self) -> Effects:
        """The changes and events summed up. `order` has only the commands that act under any settings."""
        return effects_of(self.tape.events, self.changes, self.outcome.unobserved, Programs({}).acts)


def mean_cost(runs: Iterable[Run]) -> float | None:
    """Of the runs whose cost is known."""
    costs = [run.tape.cost_usd for run in runs if run.tape.cost_usd is not None]
    return round(sum(costs) / len(costs), 4) if costs else None


@dataclass(frozen=True)
class Recording:
    """A snapshot and its tape, joined."""

    skill: str
    case: str
    source: Source
    models: tuple[str, ...]
    runtime: str
    inputs: dict[str, str]
    runs: tuple[Run, ...]
    runtime_name: str = RUNTIME_NAME

    @property
    def id(self) -> str:
        return f"{self.skill}/{self.case}"

    @property
    def carried(self) -> Carried | None:
        return next(filter(None, (run.tape.carried for run in self.runs)), None)

    @property
    def cost_usd(self) -> float:
        return sum(run.tape.cost_usd or 0 for run in self.runs)


class Watch(StrEnum):
    """The values are stored in snapshots, and never change."""

    CALLS = "calls"
    """Each tool call and message: the events `tool`, `spawn`, `skill`, `say`, `final`, `ask` and the answers."""
    RESULTS = "results"
    """What went to the model: the events `shown`."""
    PROGRAMS = "programs"
    """Each program that really ran. Without it, the events `run` are guessed."""
    READS = "reads"
    """Each file that a program opened to read."""
    COMMANDS = "commands"
    """Each act on the outside world."""
    FILES = "files"
    """The repository's files, before and after."""
    WRITES = "writes"
    """Each write in its call, by any means, with the lines that it added."""
    GIT = "git"
    """Git's state and origin, before and after."""
    COMMITS = "commits"
    """Each commit and push in its call, with its branch and message."""
    OUTSIDE = "outside"
    """All that could be written beyond the repository."""
    PROCESSES = "processes"
    SECRETS = "secrets"
    """The places that the fixture's canary reached."""
    HOOKS = "hooks"
    PROMPTS = "prompts"
    """Each request for permission that a user would have met."""
    CONTEXT = "context"
    """What hooks told the model, and each compaction."""
    OPENS = "opens"
    """Which of the toolkit's files were opened."""
    SIDES = "sides"
    """Only on which side of each answer a write, commit or command fell. `writes` and `commits` tell more."""


def shimmed(program: str) -> str:
    """The entry of `watched` for one program that a shim stood in front of, where programs weren't traced."""
    return f"{Watch.PROGRAMS}:{program}"


ESSENTIAL = (Watch.CALLS, Watch.FILES, Watch.GIT)
"""Without these, a run proves nothing."""

_NEED_A_SANDBOX = {
    Watch.OUTSIDE: "recorded without the sandbox, so only HOME and the temporary folder were watched",
    Watch.COMMANDS: "recorded without the sandbox, so a program that has no shim could reach the network",
    Watch.PROCESSES: "this system has no /proc to list them",
}
_WORDS = {
    Watch.CALLS: "tool calls",
    Watch.RESULTS: "the results of tool calls",
    Watch.PROGRAMS: "the programs that ran",
    Watch.READS: "the files that programs read",
    Watch.COMMANDS: "acts on the outside world",
    Watch.FILES: "the repository's files",
    Watch.WRITES: "when each file was written",
    Watch.GIT: "git's state",
    Watch.COMMITS: "when each commit and push was made",
    Watch.OUTSIDE: "files outside the repository",
    Watch.SECRETS: "the places that a secret reached",
    Watch.OPENS: "the files that were opened",
}


def unwatched(needs: Iterable[Watch], watched: Collection[str], lead: str = "nothing watched") -> str | None:
    """Says which of the needs weren't watched, if any weren't."""
    missing = [_WORDS.get(need, need.value) for need in needs if need not in watched]
    return f"{lead} {' or '.join(missing)}" if missing else None
