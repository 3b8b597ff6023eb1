"""A past run's conversations and calls, read from its entries."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import msgspec

from harness.evidence.events import Shown
from harness.evidence.guesses import AGENT_TOOLS, reports_in
from harness.survey.entries import UNDATED, Block, TranscriptEntry
from harness.toolkit.claude_code import SHELL_TOOLS
from harness.toolkit.model import Component

MAX_CALLS = 20_000
MAX_TEXT = 20_000_000
"""The limits of one run. Past the first, calls are left out. Past the second, texts are cut."""
_CUT_TO = 300

_REFUSED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:(?P<user>The user doesn't want to|User rejected|\[Request interrupted by user"
    r"|Permission for this tool use was denied\. The (?:tool use was rejected|user said))"  # within an agent
    r"|(?P<hook>PreToolUse:\S+ hook|Hook PreToolUse|\w+ operation blocked by hook)"
    r"|(?P<rule>Permission (?:to use|for this) |Claude requested permissions"
    r"|This (?:Bash )?command (?:requires|contains multiple operations)|.{0,80}denied by your permission settings))"
)
_SAYS_HOW = re.compile(r"(?is)the user said:\s*+(?!The user wants to clarify)(.*)")
_WAITING_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_NEVER_RAN = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel tool call")
_WITH_DETAILS = (*AGENT_TOOLS, "Skill", "AskUserQuestion")
_IN_BACKGROUND = re.compile(r"(?:Async agent launched.*\nagentId|(?:Command|Workflow) .*background.*?ID): (\w+)")
_BASE_FOLDER = re.compile(r"Base directory for this skill: (.+)")


Doubt = Literal["may-be-longer", "may-be-shorter", "cut-off"]
"""About a run's end: a prompt was taken for a new task, or for an answer, or the transcript stops amid the work."""


@dataclass(eq=False, slots=True)
class PastCall:
    id: str
    tool: str
    input: dict[str, Any]
    entry: str
    cwd: str
    branch: str
    result: str | None = None
    outcome: Literal["done", "failed", "blocked"] = "done"
    stopped_by: str = ""
    """`user`, `hook`, `rule`, or `sibling` if it was cancelled because a call beside it failed."""
    cut: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """What the runtime noted beside the result, such as the agent's id or the user's answers."""
    agents: "list[Conversation]" = field(default_factory=list)
    is_background: bool = False
    """Its result only says that its work has started."""
    reported_at: int = 0
    """The first turn of its conversation that saw the report of that work."""


@dataclass(eq=False)
class Stop:
    """The user refused a call, or interrupted the run."""

    call: PastCall | None
    said: str = ""
    """What they said next."""


@dataclass(eq=False)
class CallLog:
    """What the conversations of one run share."""

    calls: dict[str, PastCall] = field(default_factory=dict)
    tasks: dict[str, PastCall] = field(default_factory=dict)
    """The calls that went to the background, by their task's id."""
    stops: list[Stop] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)
    """By reply, as each of a reply's entries repeats its usage."""
    characters: int = 0
    whole: bool = True
    """False once a call may be missing."""


@dataclass(eq=False)
class Conversation:
    log: CallLog
    agent: str = ""
    turns: list[list[PastCall | str]] = field(default_factory=list)
    reports: dict[tuple[int, PastCall], Shown] = field(default_factory=dict)
    """Those of background work, by the first turn that saw each and by its call."""
    seconds: float = 0
    """Less the time for which it waited for an answer."""
    _message: str | None = None
    _clock: datetime = UNDATED

    def add(self, entry: TranscriptEntry) -> None:
        waited = False
        for block in entry.blocks:
            if block.type == "tool_result":
                if call := self.log.calls.get(block.tool_use_id):
                    self._end_call(call, block, entry)
                    waited |= call.tool in _WAITING_TOOLS or call.stopped_by == "user"
            elif entry.type != "assistant" or entry.is_api_error_message:
                continue
            elif block.type == "tool_use":
                self._start_call(block, entry)
            else:
                # Under `updates`, reasoning is left out, and a thinking block holds words for the user.
                text = block.text or (block.thinking if entry.thinking_display == "updates" else "")
                if text.strip() and self.log.characters < MAX_TEXT:
                    self.log.characters += len(text)
                    self._turn_of(entry).append(text)
        if entry.message and entry.message.usage:
            self.log.tokens[entry.message.id or entry.uuid] = entry.message.usage.tokens
        self.tick(entry, waited=waited)

    def add_reports(self, text: object) -> None:
        for id_, report in reports_in(text) if isinstance(text, str) else ():
            if call := self.log.calls.get(id_) or self.log.tasks.get(id_):
                self.reports[len(self.turns) + 1, call] = report
                self._note_end_of(call)

    def _note_end_of(self, call: PastCall) -> None:
        if call.is_background and not call.reported_at and any(call in turn for turn in self.turns):
            call.reported_at = len(self.turns) + 1

    def tick(self, entry: TranscriptEntry, *, waited: bool) -> None:
        if (time := entry.time) > self._clock:
            self.seconds += 0 if waited or self._clock is UNDATED else (time - self._clock).total_seconds()
            self._clock = time

    @property
    def closing(self) -> str:
        """The message with which it handed back, if its last reply made no call."""
        texts = [item for item in self.turns[-1] if isinstance(item, str)] if self.turns else []
        return "\n\n".join(texts) if texts and len(texts) == len(self.turns[-1]) else ""

    def has_handed_back(self, before: TranscriptEntry) -> bool:
        """Whether its last reply made no call, and this entry is no part of that reply."""
        is_another = not (before.message and before.message.id == self._message)
        return is_another and bool(self.closing)

    def _turn_of(self, entry: TranscriptEntry) -> list[PastCall | str]:
        """Gives the entry's turn. Each block of a reply is an entry of its own, and results can come between."""
        message = (entry.message and entry.message.id) or entry.uuid
        if not self.turns or not message or message != self._message:
            self.turns.append([])
        self._message = message
        return self.turns[-1]

    def _start_call(self, block: Block, entry: TranscriptEntry) -> None:
        if len(self.log.calls) >= MAX_CALLS or not isinstance(block.input, dict):
            self.log.whole = False
        elif block.id not in self.log.calls:
            branch = entry.git_branch if entry.git_branch and entry.git_branch != "HEAD" else ""
            call = self.log.calls[block.id] = PastCall(block.id, block.name, {}, entry.uuid, entry.cwd, branch)
            call.input = {key: self._kept(value, call) for key, value in block.input.items()}
            self._turn_of(entry).append(call)

    def _end_call(self, call: PastCall, block: Block, entry: TranscriptEntry) -> None:
        is_first = call.result is None
        call.result = result = self._kept(block.result, call)
        if block.is_error:
            refusal = _REFUSED.match(result)
            by = (refusal and refusal.lastgroup) or ("rule" if entry.tool_denial_kind else "")
            call.stopped_by = "sibling" if result.startswith(_NEVER_RAN) else by
            # An interrupted call had begun. Of a cancelled one, only shell text needs to be known as never run.
            has_failed = result.startswith("[") or (call.stopped_by == "sibling" and call.tool not in SHELL_TOOLS)
            call.outcome = "blocked" if call.stopped_by and not has_failed else "failed"
            said = words[1].strip() if call.stopped_by and (words := _SAYS_HOW.search(result)) else ""
            if is_first and (said or call.stopped_by == "user"):
                self.log.stops.append(Stop(call, said))
        elif started := _IN_BACKGROUND.match(result[:500]):
            call.is_background, self.log.tasks[started[1]] = True, call
        elif call.tool == "TaskOutput" and "<status>running" not in result:
            self._note_end_of(self.log.tasks.get(str(call.input.get("task_id")), call))
        if call.tool in _WITH_DETAILS and isinstance(details := msgspec.json.decode(entry.tool_use_result), dict):
            call.details = {key: details[key] for key in ("agentId", "answers", "status") if key in details}

    def _kept(self, value: Any, call: PastCall) -> Any:
        if not isinstance(value, str):
            return value
        if self.log.characters > MAX_TEXT and len(value) > _CUT_TO:
            value, call.cut, self.log.whole = value[:_CUT_TO], True, False
        self.log.characters += len(value)
        return value


@dataclass(eq=False)
class PastRun:
    component: Component
    entry: TranscriptEntry
    """The one that invoked it."""
    invoked_by: Literal["user", "model"]
    arguments: str
    project: str
    request: str = ""
    """What the user last typed, if the model chose the skill."""
    call: str = ""
    """The id of that call."""
    body: str | None = None
    """The skill's text, as the model read it."""
    main: Conversation = field(default_factory=lambda: Conversation(CallLog()))
    is_fork: bool = False
    loaded: bool = True
    """False if the model asked for the skill, didn't get it, and went on without."""
    load_error: str = ""
    steered: bool = False
    """The user put in a word while it worked, which doesn't end a run."""
    ended: datetime | None = None
    doubt: Doubt | None = None
    replies: list[tuple[int, str]] = field(default_factory=list)
    """Each answer that the user typed, after how many turns."""

    @property
    def folder(self) -> str:
        """Where its skill was, if the transcript says."""
        return found[1].strip() if (found := _BASE_FOLDER.match(self.body or "")) else ""

    @property
    def is_foreign(self) -> bool:
        """Whether its skill is none of the toolkit's."""
        return not self.component.path

    @property
    def log(self) -> CallLog:
        return self.main.log
