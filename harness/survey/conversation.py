"""The turns and calls of one agent, or of the main conversation, as its entries give them."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from harness.evidence.guesses import AGENT_TOOLS
from harness.survey.entries import Block, TranscriptEntry
from harness.toolkit.model import Component

MAX_CALLS = 20_000
MAX_TEXT = 20_000_000
"""Of one run. Past the first, calls are left out. Past the second, texts are cut."""
_CUT_TO = 300

_REFUSED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:The user doesn't want to|User rejected|Permission (?:to use|for this) "
    r"|PreToolUse:\S+ hook|Hook PreToolUse|\w+ operation blocked by hook|Claude requested permissions"
    r"|This (?:Bash )?command (?:requires|contains multiple operations)|.{0,80}denied by your permission settings)"
)
_NEVER_RAN = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel tool call")
_WITH_DETAILS = (*AGENT_TOOLS, "Skill", "AskUserQuestion")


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
    cut: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """What the runtime noted beside the result, such as the agent's id or the user's answers."""
    agents: "list[Conversation]" = field(default_factory=list)


@dataclass(eq=False)
class CallLog:
    """What the conversations of one run share."""

    calls: dict[str, PastCall] = field(default_factory=dict)
    characters: int = 0
    whole: bool = True
    """False once a call may be missing."""


@dataclass(eq=False)
class Conversation:
    log: CallLog
    agent: str = ""
    turns: list[list[PastCall | str]] = field(default_factory=list)
    _message: str | None = None

    def add(self, entry: TranscriptEntry) -> None:
        for block in entry.blocks:
            if block.type == "tool_result":
                self._end_call(block, entry)
            elif entry.type != "assistant" or entry.is_api_error_message:
                continue
            elif block.type == "tool_use":
                self._start_call(block, entry)
            elif block.type == "text" and block.text.strip() and self.log.characters < MAX_TEXT:
                self.log.characters += len(block.text)
                self._turn_of(entry).append(block.text)

    def has_handed_back(self, before: TranscriptEntry) -> bool:
        """Whether its last reply made no call, and this entry is no part of that reply."""
        is_another = not (before.message and before.message.id == self._message)
        return is_another and bool(self.turns) and all(isinstance(item, str) for item in self.turns[-1])

    def _turn_of(self, entry: TranscriptEntry) -> list[PastCall | str]:
        """Each block of a reply is an entry of its own, and results can come between them."""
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

    def _end_call(self, block: Block, entry: TranscriptEntry) -> None:
        if not (call := self.log.calls.get(block.tool_use_id)):
            return
        call.result = result = self._kept(block.result, call)
        if block.is_error:
            is_refused = entry.tool_denial_kind or _REFUSED.match(result) or result.startswith(_NEVER_RAN)
            call.outcome = "blocked" if is_refused else "failed"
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
    steered: bool = False
    """The user put in a word while it worked, which doesn't end a run."""
    ended: str | None = None
    replies: list[tuple[int, str]] = field(default_factory=list)
    """If it is followed past its questions: each answer that the user typed, after how many turns."""

    @property
    def log(self) -> CallLog:
        return self.main.log
