"""Ties the transcripts of a session's agents to the calls that started them."""

import re
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec

from harness.evidence.guesses import AGENT_TOOLS
from harness.storage import read_text
from harness.survey.conversation import Conversation, PastCall, PastRun
from harness.survey.entries import UNDATED, Skipped, TranscriptEntry, entries_of
from harness.toolkit.claude_code import GENERAL_PURPOSE

_AGENT_ID = re.compile(r"(?m)^agentId: (\w+)")


class _Meta(msgspec.Struct, rename="camel"):
    agent_type: str = ""
    tool_use_id: str = ""


class AgentFiles:
    """Finds a session's agent transcripts: in `SESSION/subagents/`, or in version 2.0 beside its own file."""

    def __init__(self, transcript: Path) -> None:
        self._transcript = transcript
        self._taken: set[Path] = {transcript}

    def attach(self, run: PastRun) -> None:
        """Reads the agents that the run's calls started, and those that theirs started in turn."""
        done = 0
        while calls := list(run.log.calls.values())[done:]:
            done += len(calls)
            for call in calls:
                self._attach_to(call, run)
        if run.is_fork and run.call:
            run.main = next(iter(run.log.calls[run.call].agents), run.main)
            run.main.agent = run.main.agent or _forks_into(run)

    def fork(self, run: PastRun) -> None:
        """Reads a fork that the user typed. No call starts it, so it is the first agent to begin after that."""
        begun = (path for start, path in self._unclaimed if run.entry.time <= start <= (run.ended or start))
        if path := next((path for path in begun if path not in self._taken), None):
            run.is_fork, run.main.agent = True, self._metas[path].agent_type or _forks_into(run)
            self._read(path, run.main, run, is_its_own=True)

    def _attach_to(self, call: PastCall, run: PastRun) -> None:
        is_fork = call.details.get("status") == "forked"
        if not (is_fork or call.tool in (*AGENT_TOOLS, "Workflow")):
            return
        paths = [path for path in self._by_call.get(call.id) or self._named_by(call) if path not in self._taken]
        for path in paths:
            if not call.agents or len(paths) > 1:
                call.agents.append(Conversation(run.log))
            call.agents[-1].agent = self._metas.get(path, _Meta()).agent_type
            self._read(path, call.agents[-1], run, is_its_own=call.id == run.call)
        if not call.agents and call.outcome == "done":
            run.log.whole = False

    def _read(self, path: Path, agent: Conversation, run: PastRun, *, is_its_own: bool) -> None:
        self._taken.add(path)
        for entry in entries_of(path, Skipped()):  # what it skips is counted when the file is read for itself
            if entry is None:
                run.log.whole = False
            elif entry.attachment:
                agent.add_reports(entry.attachment.prompt)
            elif entry.type not in ("user", "assistant") or UNDATED < entry.time < run.entry.time:
                continue  # a fork can begin with a copy of its caller's conversation
            elif agent.turns and _is_message(entry) and run.ended and entry.time > run.ended:
                break  # something later resumed it
            elif is_its_own and run.body is None and entry.type == "user":
                run.body = entry.text.strip()
            else:
                agent.add(entry)
                agent.add_reports(entry.type == "user" and entry.text)

    def _named_by(self, call: PastCall) -> list[Path]:
        found = _AGENT_ID.findall(call.result or "")
        agent_id = str(call.details.get("agentId") or (found[-1] if found else ""))
        if not re.fullmatch(r"[\w-]{1,100}", agent_id):
            return []
        call.details["agentId"] = agent_id
        places = (self._folder / f"agent-{agent_id}.jsonl", self._transcript.with_name(f"agent-{agent_id}.jsonl"))
        return [path for path in places if path.is_file()][:1]

    @cached_property
    def _folder(self) -> Path:
        parent = self._transcript.parent
        return parent if parent.name == "subagents" else parent / self._transcript.stem / "subagents"

    @cached_property
    def _metas(self) -> dict[Path, _Meta]:
        return {path: meta_of(path) for path in sorted(self._folder.rglob("agent-*.jsonl")) if path.is_file()}

    @cached_property
    def _by_call(self) -> dict[str, list[Path]]:
        paths: dict[str, list[Path]] = {}
        for path, meta in self._metas.items():
            paths.setdefault(meta.tool_use_id, []).append(path)
        return paths

    @cached_property
    def _unclaimed(self) -> list[tuple[datetime, Path]]:
        """Lists the transcripts that begin with a skill's text, by when they began."""
        firsts = (
            (next(filter(None, entries_of(path, Skipped())), TranscriptEntry()), path)
            for path in self._by_call.get("", ())
        )
        return sorted((first.time, path) for first, path in firsts if first.is_meta or "Base dir" in first.text)


def meta_of(path: Path) -> _Meta:
    try:
        return msgspec.json.decode(read_text(path.with_suffix(".meta.json")), type=_Meta)
    except (OSError, ValueError):
        return _Meta()


def _is_message(entry: TranscriptEntry) -> bool:
    return entry.type == "user" and not entry.is_meta and all(block.type == "text" for block in entry.blocks)


def _forks_into(run: PastRun) -> str:
    return str(run.component.frontmatter.get("agent") or GENERAL_PURPOSE)
