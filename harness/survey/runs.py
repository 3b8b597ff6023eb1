"""Finds the runs of skills in one transcript. A run goes on through the user's answers, and ends at a new task."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.prose.questions import hands_back_with_question, is_plainly_yes
from harness.survey.agents import AgentFiles
from harness.survey.conversation import Conversation, PastRun, Stop
from harness.survey.entries import Block, Skipped, TranscriptEntry, entries_of, entry_from
from harness.survey.replies import Reading, reading_of
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document

_COMMAND = re.compile(r"<command-name>/?([^<\s]+)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_NAME = re.compile(rb'/?([^\s"\\</]{1,200})[ "\\<]')
_ATTACHED = re.compile(r"(?s)<(system-reminder|ide_\w+)>.*?</\1>")
_INTERRUPTED = "[Request interrupted by user"
# These leave the task, and a question that is open, as they are.
_ASIDES = ("compact", "config", "context", "cost", "effort", "help", "mcp", "model", "permissions", "status", "usage")
_NOTICES = (
    *("<task-notification", "<agent-notification", "<bash-notification", "<teammate-message", "<system-reminder"),
    *("<local-command-", "<user-prompt-submit-hook", "Stop hook feedback", _INTERRUPTED),
    "This session is being continued from",
)


def skill_called(block: Block) -> tuple[str, str] | None:
    """Gives the name and arguments of the skill that a block calls."""
    if block.name not in ("Skill", "SlashCommand") or not isinstance(block.input, dict):
        return None
    name, _, rest = str(block.input.get("skill") or block.input.get("command") or "").strip().partition(" ")
    return name.lstrip("/"), str(block.input.get("args") or rest)


def component_called(toolkit: Toolkit, name: str) -> Component | None:
    """Finds the skill or command of this name. None also for a bare name that several plugins have."""
    found = toolkit.called("skill", name) or toolkit.called("command", name)
    exact = [component for component in found if component.qualified_name == name]
    return exact[0] if exact else found[0] if len(found) == 1 else None


def foreign(name: str) -> Component:
    """Stands for a skill that isn't the toolkit's, of which only the transcript tells."""
    return Component("skill", name, name, name, "", None, None, None, "", {}, None, True, Document(""))


def may_hold_a_run(path: Path, is_skill: Callable[[str], bool]) -> bool:
    """Tells from the bytes alone, which is quicker than reading the entries."""
    with path.open("rb", buffering=0) as file:
        block = b""
        while more := file.read(1 << 17):
            if not block:  # a tool that rewrote the file may have put a space after each colon
                colon = b'": "' if b'"type": "' in more else b'":"'
                tool, typed = b'"name%bS' % colon, [b'"%b%b/' % (key, colon) for key in (b"content", b"text")]
            block = block[-300:] + more
            if not {"kill", "lashCommand"}.isdisjoint(_names_after(tool, block)):
                return True
            if any(is_skill(name) for opening in (b"<command-name>", *typed) for name in _names_after(opening, block)):
                return True
    return False


def _names_after(opening: bytes, block: bytes) -> Iterator[str]:
    at = 0
    while (at := block.find(opening, at) + 1) > 0:
        if name := _NAME.match(block, at - 1 + len(opening)):
            yield name[1].decode(errors="replace")


def runs_in(
    path: Path, resolve: Callable[[str], Component | None], skipped: Skipped, *, unloaded: list[PastRun] | None = None
) -> Iterator[PastRun]:
    """Yields the runs of a transcript. Each skill that failed to load is also added to `unloaded`."""
    finder, agents = _Finder(resolve, skipped, [] if unloaded is None else unloaded), AgentFiles(path)
    for run in finder.runs(entries_of(path, skipped)):
        if run.invoked_by == "user" and not run.main.turns:
            agents.fork(run)
        agents.attach(run)
        # With neither, it was a built-in command of the same name, or the skill failed to load.
        if run.body is not None or (run.main.turns and not (run.is_foreign and run.invoked_by == "user")):
            yield run


class _Finder:
    def __init__(self, resolve: Callable[[str], Component | None], skipped: Skipped, unloaded: list[PastRun]) -> None:
        self._resolve, self._skipped, self._unloaded = resolve, skipped, unloaded
        self._run: PastRun | None = None
        self._project = self._request = ""
        self._is_agents_file: bool | None = None
        self._sidechains: dict[str, Conversation] = {}
        self._queued: list[str] = []
        self._follows_damage = False

    def runs(self, entries: Iterator[TranscriptEntry | None]) -> Iterator[PastRun]:
        for entry in entries:
            run = self._run
            if entry is not None:
                self._read(entry)
            elif run:
                run.log.whole, self._follows_damage = False, True
            if run and run is not self._run and run.ended is not None:
                yield run
        if run := self._run:
            if run.main.turns and not (run.main.closing or run.log.stops):
                run.doubt = run.doubt or "cut-off"
            yield run

    def _read(self, entry: TranscriptEntry) -> None:
        if entry.type in ("user", "assistant"):
            self._follow(entry)
            if entry.is_sidechain and not self._is_agents_file:
                self._sidechain(entry)
            elif entry.type == "user":
                self._from_user(entry)
            else:
                self._from_model(entry)
            self._follows_damage = False
        elif entry.type == "progress":
            self._progress(entry)
        elif self._run and (attached := entry.attachment) and attached.type == "queued_command":
            self._run.steered |= attached.command_mode == "prompt"
            self._run.main.add_reports(attached.prompt)
        elif (queued := self._taken_from_queue(entry)) and self._run:
            self._run.steered |= not queued.startswith(("<", "{"))
            self._run.main.add_reports(queued)

    def _follow(self, entry: TranscriptEntry) -> None:
        """Tracks the project's folder: where the session began, while it stays within that."""
        if self._is_agents_file is None:
            self._is_agents_file = bool(entry.is_sidechain)
        project = self._project
        if entry.cwd != project and not (project and entry.cwd.startswith((f"{project}/", f"{project}\\"))):
            self._project = self._project if self._run and self._project else entry.cwd or self._project

    def _from_user(self, entry: TranscriptEntry) -> None:
        run, blocks = self._run, entry.blocks
        if "tool_result" in [block.type for block in blocks]:
            if run:
                self._results(run, entry)
            return
        text = entry.text.strip()
        if run:
            run.main.add_reports(text)
        if run and text.startswith(_INTERRUPTED):
            if all(stop.said for stop in run.log.stops[-1:]) or text == f"{_INTERRUPTED}]":
                run.log.stops.append(Stop(None))
        elif run and text.startswith("<local-command-stderr>") and run.body is None and not run.main.turns:
            self._failed_to_load(run, text)
        elif entry.is_meta or entry.source_call or (text.startswith("<command-") and run and _awaits_text(run, text)):
            is_its_text = run and not run.main.turns and entry.source_call in (None, run.call)
            if run and is_its_text and run.body is None and not text.startswith((*_NOTICES, "<command-")):
                run.body = text
        elif _is_typed(entry, text):
            self._typed(entry, text)

    def _typed(self, entry: TranscriptEntry, text: str) -> None:
        tagged = _COMMAND.search(text) if text.startswith("<command-") else None
        plain = re.match(r"/(\S+)\s*(.*)", text, re.DOTALL)  # as a skill that forks is noted
        run, named = self._run, tagged or plain
        component = self._resolve(named[1]) if named else None
        if run and run.main.turns:
            if named and named[1] in _ASIDES and not (component and component.path):
                return
            if named or text.startswith("<bash-"):  # the answer may yet come
                reading = Reading(False, not hands_back_with_question(run.main.closing))
            else:
                reading = reading_of(words := _ATTACHED.sub("", text).strip(), run.main.closing)
                for stop in run.log.stops[-1:]:
                    went_on = stop.call and run.main.closing and stop.call not in run.main.turns[-2:][0]
                    stop.said = stop.said or ("" if went_on else words)
            if not reading.is_sure:
                run.doubt = run.doubt or ("may-be-shorter" if reading.goes_on else "may-be-longer")
            if reading.goes_on and run.loaded:
                run.replies.append((len(run.main.turns), words))
                run.main.tick(entry, waited=True)
                return
        self._end(entry)
        self._request = text
        if component:
            arguments = plain[2] if plain else given[1] if (given := _ARGUMENTS.search(text)) else ""
            self._follow(entry)
            self._run = PastRun(component, entry, "user", arguments.strip(), self._project)
            self._run.main.tick(entry, waited=True)

    def _results(self, run: PastRun, entry: TranscriptEntry) -> None:
        stops = len(run.log.stops)
        run.main.add(entry)
        for stop in run.log.stops[stops:]:
            run.steered |= bool(stop.said)
        own = run.log.calls.get(run.call)
        if own and own.details.get("status") == "forked":
            run.is_fork = True
            self._end(entry)  # what follows is its caller's work
        elif own and own.outcome == "blocked":
            self._run = None
        elif own and own.outcome == "failed" and run.loaded:
            self._failed_to_load(run, own.result or "")

    def _failed_to_load(self, run: PastRun, error: str) -> None:
        run.loaded, run.load_error = False, error
        self._unloaded.append(run)
        if run.is_foreign:
            self._run = None

    def _from_model(self, entry: TranscriptEntry) -> None:
        if self._follows_damage and self._run and self._run.main.has_handed_back(entry):
            self._end(entry)  # the line that can't be read was most likely the user's next prompt
        run = self._run
        if run and not run.loaded and any(map(skill_called, entry.blocks)):
            run = self._run = None  # it tries again, or another
        elif run and run.body is None and run.entry.text.lstrip().startswith("/"):
            run = self._run = None  # what looked like a command went to the model as plain text
        for block in entry.blocks:
            name, arguments = skill_called(block) or ("", "")
            # The toolkit's skill is held to its own class, even where a skill from elsewhere calls it.
            component = self._resolve(name) if name else None
            if component and (not run or (run.is_foreign and component.path) or _hands_over(run)):
                self._end(entry)
                self._run = PastRun(component, entry, "model", arguments, self._project, self._request, block.id)
                Conversation(self._run.log).add(entry)
                self._run.main.tick(entry, waited=True)
                return
        if run:
            # Calls beside the one that loads the skill were chosen before the model had read it.
            message = entry.message and entry.message.id
            if not (run.call and message and run.entry.message and message == run.entry.message.id):
                run.main.add(entry)

    def _progress(self, entry: TranscriptEntry) -> None:
        """Reads an agent's entry from its caller's transcript, where early versions of 2.1 repeat it."""
        if not (self._run and entry.data and entry.data.type in ("agent_progress", "skill_progress")):
            return
        call = self._run.log.calls.get(entry.parent_call or "")
        if call and (inner := entry_from(entry.data.message, self._skipped)):
            inner.cwd, inner.git_branch = inner.cwd or entry.cwd, inner.git_branch or entry.git_branch
            call.agents = call.agents or [Conversation(self._run.log)]
            call.agents[0].add(inner)

    def _sidechain(self, entry: TranscriptEntry) -> None:
        """Reads an agent's entry of version 1, which has no files for agents. Only the prompt ties it to a call."""
        if not (run := self._run):
            return
        agent = self._sidechains.get(entry.parent_uuid or "")
        if not agent:
            waiting = (call for call in run.log.calls.values() if not call.agents)
            if not (call := next((call for call in waiting if call.input.get("prompt") == entry.text), None)):
                return
            call.agents.append(agent := Conversation(run.log))
        self._sidechains[entry.uuid] = agent
        agent.add(entry)

    def _taken_from_queue(self, entry: TranscriptEntry) -> str:
        """Gives what reached the model between two turns: a report, or what the user typed while it worked."""
        if entry.operation == "enqueue":
            self._queued.append(entry.content if isinstance(entry.content, str) else "")
        elif entry.operation == "popAll":
            self._queued.clear()
        elif entry.operation and self._queued:
            first = self._queued.pop(0)
            return first if entry.operation == "remove" else ""
        return ""

    def _end(self, entry: TranscriptEntry) -> None:
        if self._run:
            self._run.ended = entry.time
        self._run = None
        self._sidechains.clear()


def _is_typed(entry: TranscriptEntry, text: str) -> bool:
    origin = entry.origin if isinstance(entry.origin, str) or entry.origin is None else entry.origin.kind
    is_notice = text.startswith(_NOTICES) and not re.search(r"(?s)</system-reminder>\s*[^<\s]", text)
    return not (entry.is_compact_summary or is_notice) and origin in (None, "", "human", "user")


def _hands_over(run: PastRun) -> bool:
    """Whether the user just chose a way on, so that a skill that is loaded now is the task that they chose."""
    if not run.replies or is_plainly_yes(run.replies[-1][1], ""):
        return False
    return all(isinstance(item, str) for turn in run.main.turns[run.replies[-1][0] :] for item in turn)


def _awaits_text(run: PastRun, text: str) -> bool:
    """Version 2.0 announces a skill that the model loads as it does one that the user types."""
    return bool(run.call) and run.body is None and not run.main.turns and run.component.name in text
