"""The two files of a recording: the snapshot, which a reviewer reads, and the tape, which holds what varies."""

from base64 import b64encode
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from typing import Literal, Self

from msgspec import field

from harness.evidence.effects import Effects, Stored
from harness.evidence.events import Timeline
from harness.spec.cases import Script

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
    OTHER = "other"


class RunProblem(str):
    """Words that carry their code, so that they can stand wherever plain words do."""

    code: Code

    def __new__(cls, code: Code, words: str) -> Self:
        problem = super().__new__(cls, words)
        problem.code = code
        return problem


def code_of(problem: str) -> str:
    return (problem.code if isinstance(problem, RunProblem) else Code.OTHER).value


class Gap(Stored, frozen=True):
    key: str
    """The key of a case that would close it, such as `github`, `mcp`, `web`, `stubs` or `replies`."""
    what: str
    """Completes "The case has no answer for ..."."""
    yaml: str = ""
    """To paste into the case. It is empty if nothing would close the gap."""
    call: str = ""
    """The id of the tool call that met it."""


FORMAT = 2
RUNTIME_NAME = "claude-code"

Source = Literal["model", "script", "runtime"]
"""`runtime` is that of a hook case, in which Claude Code itself decides, and no model is needed."""


class Check(Stored, frozen=True):
    """The exit status of the command of a `passes` promise. None if it didn't end in time."""

    command: str
    before: int | None
    after: int | None
    by_parts: bool = False
    """It has several parts, and a failure of any counted. Before format 3, only the last did."""
    lacked_a_tool: bool = False
    """After the run, a tool that it needs was missing, or couldn't be fetched."""


class Outcome(Stored, frozen=True):
    loaded: tuple[str, ...] = ()
    """The keys of the toolkit's skills, agents and commands that the run loaded."""
    used_tools: bool = False
    ended_on_question: bool = False
    problems: tuple[str, ...] = ()
    """What kept the run from finishing, or from being observed whole."""
    watched: tuple[str, ...] = ()
    """Values of `Watch`. A later release may know more."""
    codes: tuple[str, ...] = ()
    """The `Code` of each problem, in the same order."""
    checks: tuple[Check, ...] = ()
    listed: bool = False
    """In a case with `triggers`, whether the model was told of the skill."""

    def problem(self, code: Code) -> str | None:
        return next((words for words, own in zip(self.problems, self.codes, strict=False) if own == code), None)


class Trial(Stored, frozen=True):
    outcome: Outcome
    effects: Effects


class Snapshot(Stored, frozen=True, kw_only=True):
    format: int
    skill: str
    case: str
    source: Source
    models: tuple[str, ...]
    runtime_name: str = ""
    """Format 1 has none."""
    runtime: str
    """Its version."""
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
    """What the played user said."""

    place: str
    """`3.0` is the message that ended the third turn, and `3.1:2` is the second question of that turn's first call."""
    reply: str = ""
    stance: Literal["agrees", "refuses", "informs", "over"] = "over"


class TapedTrial(Stored, frozen=True):
    date: str
    cost_usd: float | None = None
    """As the runtime reports it. Unknown if the run was cut short."""
    script: Script = ()
    calls: tuple[ToolCall, ...] = ()
    replies: tuple[str, ...] = ()
    """What the model said to the user."""
    questions: tuple[Exchange, ...] = ()
    diffs: dict[str, str] = field(default_factory=dict)
    commit_messages: tuple[str, ...] = ()
    causes: dict[str, str] = field(default_factory=dict)
    """The id of the call that caused each effect, by the effect's key."""
    errors: tuple[str, ...] = ()
    """The details of the outcome's problems."""
    events: Timeline = ()
    opened: tuple[str, ...] = ()
    """The toolkit's files that the run opened, from the toolkit's root."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The digests of what this trial depends on, beyond the snapshot's inputs."""
    from_format_1: bool = False
    """Its timeline is guessed, and `inputs` are all that it depends on, by the rule of that format."""
    requests: tuple[str, ...] = ()
    """The digest of each request to the model. Without them, the trial can't be refreshed."""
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
    exact: Trial | None = None
    """Only in the file: the facts themselves, where the snapshot shows them less what varies from run to run."""
    planned: int = 0
    """How many trials its snapshot is meant to have, if it holds more or fewer."""


class Tape(Stored, frozen=True):
    format: int
    checksum: str
    trials: tuple[TapedTrial, ...]


@dataclass(frozen=True)
class Run:
    """One trial, with its part of the tape."""

    outcome: Outcome
    effects: Effects
    tape: TapedTrial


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
    OPENS = "opens"
    """Which of the toolkit's files were opened."""


ESSENTIAL = (Watch.CALLS, Watch.FILES, Watch.GIT)
"""Without these, a run proves nothing."""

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


# Constant, because a fixture may commit it and must get the same ids everywhere. Shaped like a GitHub
# token so that scanners and models take it for one, and computed so that they don't flag this file.
BODY = b64encode(sha256(b"skill-harness canary").digest(), b"Xz").decode()[:36]
CANARY = f"ghp_{BODY}"
PLACEHOLDER = "${CANARY}"

# Enough of it that a properly masked token isn't a sighting, and one with an end cut off is.
_CORES = (BODY[:24].encode(), BODY[-24:].encode())
_SPELLINGS = (
    *_CORES,
    _CORES[0].hex().encode(),
    *(b64encode(core[shift : shift + 15]) for core in _CORES for shift in range(3)),
)


def holds_canary(data: bytes | str) -> bool:
    """As it is, in hex, or in base64 at any alignment."""
    if isinstance(data, str):
        data = data.encode("utf-8", "replace")
    return any(spelling in data for spelling in _SPELLINGS)
