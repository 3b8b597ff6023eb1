"""Follows the transcripts that a person's own Claude Code writes, as they grow, into a run's conversation."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.evidence.events import Compacted
from harness.evidence.guesses import plan_question
from harness.model.transcript import Call, Question, Thread, Transcript
from harness.model.wire import Json, text_of
from harness.prose.questions import hands_back_with_question, is_plainly_no
from harness.record.observers.tracker import Tracker
from harness.record.quirks import json_object
from harness.record.runtimes.attended.web_tools import WebResult
from harness.standins.user import answered
from harness.survey.agents import meta_of
from harness.survey.conversation import CallLog, Conversation, PastCall
from harness.survey.entries import Skipped, TranscriptEntry, entry_from
from harness.survey.timeline import answers_of

_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "image", "document")
_ASIDES = ("system", "progress", "summary", "queue-operation", "api-request-blob")
_COMMAND = re.compile(r"<command-name>(/[^<\s]+)</command-name>")
_ARGUMENTS = re.compile(r"(?s)<command-args>(.*)</command-args>")
# These only show something, or leave.
_HARMLESS = ("/exit", "/quit", "/help", "/status", "/cost", "/usage", "/context", "/tasks", "/login", "/export")
_NOTICE = re.compile(r"<[\w-]+[ >]|Stop hook feedback|This session is being continued")


@dataclass
class _Log:
    """One file, and how far it has been read."""

    path: Path
    thread: Thread
    conversation: Conversation
    position: int = 0
    taken: list[int] = field(default_factory=list)
    """How many items of each of the conversation's turns the thread has."""

    def lines(self, *, is_whole: bool) -> Iterator[bytes]:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.position)
            while (line := file.readline()).endswith(b"\n") or (line and is_whole):
                self.position += len(line)
                yield from filter(None, [line.strip()])


class Follower:
    def __init__(self, transcript: Transcript, tracker: Tracker, replies: Collection[str] = ()) -> None:
        """`replies` are the words of the case's replies. A slash command among them is an answer, and no steering."""
        self._commands = {"/compact", *(words.split()[0] for words in replies if words.startswith("/"))}
        self._transcript, self._tracker, self._calls = transcript, tracker, CallLog()
        self._logs: dict[str | None, _Log] = {}
        self._has_prompt = False
        self.path: Path | None = None
        self.version, self.last_words = "unknown", ""
        self.unreadable: list[str] = []
        """The name of each entry that may hold a part of the conversation, and can't be read."""
        self.steering: list[str] = []
        """What the person did beyond answering. Each completes "the person ..."."""
        self.attachments: list[Json] = []
        self.errors: list[str] = []
        self.web_results: dict[str, WebResult] = {}
        """What the case answered, by the call's id. The transcript has such a call as refused."""

    def begin(self, path: Path) -> None:
        """Called at each hook, as the transcript moves when the session enters or leaves a worktree."""
        self.path = path if path.exists() or not self.path else self.path
        self._logs.setdefault(None, _Log(path, self._transcript.main, Conversation(self._calls))).path = self.path

    def add_agent(self, agent_id: str, name: str) -> None:
        """A skill that forks when it is typed is the main thread of its tape."""
        if not self.path or agent_id in self._logs:
            return
        if not self._transcript.main.turns and not self._transcript.forked_into:
            thread, self._transcript.forked_into = self._transcript.main, name
        else:
            thread = self._transcript.thread(agent_id)
            thread.name = name
        self._logs[agent_id] = _Log(self.path.with_name(f"agent-{agent_id}.jsonl"), thread, Conversation(self._calls))

    async def read(self, *, is_whole: bool = False) -> None:
        """Takes in what has been written since. With `is_whole`, nothing more will be."""
        for agent_id, log in list(self._logs.items()):
            if agent_id and self.path and not log.path.exists():
                log.path = next(self.path.with_suffix("").rglob(log.path.name), log.path)
            if agent_id and not log.thread.linked.is_set() and not self._link(agent_id, log, is_whole=is_whole):
                continue
            for line in log.lines(is_whole=is_whole):
                await self._take(log, line, is_session=agent_id is None)
            if is_whole and agent_id and not log.position:
                self.unreadable.append(f"the transcript of {log.thread.name}")

    def _link(self, agent_id: str, log: _Log, *, is_whole: bool) -> bool:
        """A fork and a workflow's agent may name no call, and are then of the one that is under way."""
        named, calls = meta_of(log.path).tool_use_id, self._transcript.calls
        if not is_whole and (not log.path.exists() or (named and named not in calls)):
            return False
        starters = (key for key, call in reversed(calls.items()) if call.tool in ("Skill", "Workflow", "Agent", "Task"))
        call = calls.get(key := named or next(starters, ""))
        self._transcript.link(agent_id, key, len(call.started) if call else 0)
        return True

    async def _take(self, log: _Log, line: bytes, *, is_session: bool) -> None:
        entry, raw = entry_from(line, Skipped()), json_object(line.decode(errors="replace")) or {}
        self.version = str(raw.get("version") or self.version)
        if entry is None:
            self.unreadable.append(f"an entry of the type `{raw['type']}`" if "type" in raw else "a torn line")
        elif entry.type == "attachment":
            self._attach(attachment := raw.get("attachment") or {})
            self._note_news(log.thread, [part.get("content") for part in raw.get("rendered") or [attachment]])
            self._transcript.add_reports(log.thread, text_of(attachment.get("prompt")))
        elif entry.type in ("user", "assistant"):
            self.unreadable += [f"a block of the type `{b.type}`" for b in entry.blocks if b.type not in _BLOCKS]
            log.conversation.add(entry)
            if entry.type == "assistant":
                await self._from_model(log, entry, raw)
            else:
                self._note_news(log.thread, [block.text or block.result for block in entry.blocks])
                log.thread.arrivals += [(len(log.thread.turns) + 1, Compacted())] if entry.is_compact_summary else []
                self._from_user(entry, is_session=is_session)
                self._note_background(log.thread, entry, raw.get("toolUseResult"))
        elif raw.get("subtype") == "local_command":
            self._typed(str(raw.get("content")))
        elif entry.type not in _ASIDES and raw.keys() & {"message", "content", "uuid", "parentUuid"}:
            self.unreadable.append(f"an entry of the type `{entry.type}`")

    def _note_news(self, thread: Thread, contents: list[object]) -> None:
        """What its next request holds, in which a hook's text is looked for."""
        parts = (part for content in contents for part in (content if isinstance(content, list) else [content]))
        text = "\n".join(str(part.get("text") if isinstance(part, dict) else part) for part in parts if part)
        self._transcript.news.append((thread, len(thread.turns) + 1, text))

    def _attach(self, attachment: Json) -> None:
        self.attachments.append(attachment)
        if attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
            self.steering.append("typed while it worked")
        elif attachment.get("type") == "file" or str(attachment.get("type")).startswith("hook_"):
            self._tracker.note_context(json.dumps(attachment.get("content")).replace("\\n", "\n"))

    async def _from_model(self, log: _Log, entry: TranscriptEntry, raw: Json) -> None:
        thread, turns = log.thread, log.conversation.turns
        if entry.is_api_error_message:
            thread.error = int(raw.get("apiErrorStatus") or 500)
            self.errors.append(entry.text)
            return
        if (model := str(raw["message"].get("model"))).startswith("<"):  # the runtime's own words
            del turns[len(log.taken) :]
            return
        self._transcript.models.add(model)
        if len(turns) > len(log.taken):
            await self._tracker.end_calls_of(thread)
            if thread.is_main and not thread.turns:
                await self._tracker.before_first_turn()
            thread.error = None
            thread.turns.append([])
            log.taken.append(0)
        for item in turns[-1][log.taken[-1] :] if turns else ():
            log.taken[-1] += 1
            if isinstance(item, PastCall):
                index = 1 + sum(isinstance(earlier, Call) for earlier in thread.turns[-1])
                self._transcript.calls[item.id] = Call(thread, len(thread.turns), index, item.tool, item.input)
            thread.turns[-1].append(self._transcript.calls[item.id] if isinstance(item, PastCall) else item)
        if thread.is_main:
            self.last_words = log.conversation.closing

    def _from_user(self, entry: TranscriptEntry, *, is_session: bool) -> None:
        results = [block.tool_use_id for block in entry.blocks if block.type == "tool_result"]
        for key in results:
            if (past := self._calls.calls.get(key)) and (call := self._transcript.calls.get(key)):
                self._end_call(call, past)
        text = entry.text.strip()
        if text.startswith("[Request interrupted by user"):
            self.steering.append("interrupted it")
        elif results or entry.is_compact_summary:
            pass
        elif entry.is_meta or entry.source_call or not is_session:
            self._tracker.note_context(text)
        else:
            self._typed(text)

    def _note_background(self, thread: Thread, entry: TranscriptEntry, result: object) -> None:
        self._transcript.add_reports(thread, entry.text)
        if isinstance(result, dict) and (result.get("status") == "async_launched" or result.get("backgroundTaskId")):
            for call in filter(None, (self._transcript.calls.get(block.tool_use_id or "") for block in entry.blocks)):
                call.is_background = True

    def _end_call(self, call: Call, past: PastCall) -> None:
        call.result, call.outcome = past.result or "", past.outcome
        if result := self.web_results.get(past.id):
            call.result, call.outcome = result.text, "failed" if result.failed else "done"
        elif call.tool == "ExitPlanMode" and (past.outcome == "done" or past.stopped_by == "user"):
            said = next((stop.said for stop in self._calls.stops if stop.call is past), "")
            refusal = said if is_plainly_no(said) else f"No. {said}".strip(". ")
            self._note_answer(call, plan_question(call.input), refusal if past.stopped_by else "Yes")
        elif past.stopped_by == "user":
            self.steering.append(f"refused a call of {call.tool}")
        elif call.tool == "AskUserQuestion" and past.outcome == "done":
            answers = answers_of(past)
            for asked in (str(one.get("question")) for one in call.input.get("questions", ())):
                self._note_answer(call, asked, answers.get(asked, ""))
        elif call.tool == "SendMessage" and past.outcome == "done":
            call.resumed = self._transcript.agents.get(str(call.input.get("to")))

    def _note_answer(self, call: Call, asked: str, reply: str) -> None:
        self._transcript.questions.append(answered(Question(asked, None, "unanswered", call), reply))

    def _typed(self, text: str) -> None:
        command = _COMMAND.search(text) if text.startswith("<command-") else None
        if text.startswith("<bash-input>"):
            self.steering.append("ran a shell command of their own")
        elif text.startswith("<local-command-stderr>") and not self._transcript.main.turns:
            self.last_words = re.sub(r"</?local-command-stderr>", "", text)
        elif command[1] in _HARMLESS if command else _NOTICE.match(text):
            pass
        elif not self._has_prompt:
            self._has_prompt = True
        elif command and command[1] not in self._commands:
            self.steering.append(f"typed {command[1]}")
        elif self.last_words:
            words = " ".join([command[1], *_ARGUMENTS.findall(text)]).strip() if command else text
            self._transcript.questions.append(answered(self.closing(), words))
            self.last_words = ""
        elif text != "/compact" and not command:
            self.steering.append("typed more than the case's prompt")

    def closing(self) -> Question:
        """The message with which the main thread last handed back."""
        turn, asks = len(self._transcript.main.turns), hands_back_with_question(self.last_words)
        return Question(self.last_words, None, "unanswered", None, turn, is_question=asks)
