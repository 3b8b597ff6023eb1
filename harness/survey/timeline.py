"""The events of a run that a transcript shows."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from harness.evidence.events import Agreed, Answered, AnyEvent, Asked, Final, Refused, Said, Spawned
from harness.evidence.guesses import AGENT_TOOLS, ToolUse, events_of, plan_question
from harness.evidence.paths import CONFIG, SCRATCH, TOOLKIT
from harness.prose.questions import is_plainly_no, is_plainly_yes, questions_in
from harness.survey.conversation import Conversation, PastCall, PastRun
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS

THE_SKILL = "the skill"
_MAX_DEPTH = 20
_HOME = re.compile(r"(?:[A-Z]:|/mnt/[a-z]|/var)?/(?:Users|home)/[^/]+|/root(?=/|$)")
_CONFIG_FOLDER = re.compile(
    rf"(?:{_HOME.pattern})/\.(?:config/)?claude[^/]*/(?=plans/|projects/|plugins/data/|agent-m)"
)
_TEMPORARY = re.compile(
    r"(?:(?:/private|/var)?/tmp|(?:/private)?/var/folders/[^/]+/[^/]+/T|.*/AppData/Local/Temp)(?:/|$)"
)
_IS_PLAIN = re.compile(r"(?:/[\w-][\w.-]*+)++").fullmatch
_WORKTREE = re.compile(r"^(?:\.claude/|\.)worktrees/[^/]+/")


def timeline_of(run: PastRun) -> tuple[AnyEvent, ...]:
    events = list(_TimelineBuilder(run).events(run.main, "", run.main.agent or THE_SKILL, ()))
    if run.is_fork:
        events.insert(0, Spawned(name=run.main.agent, via="fork", by=THE_SKILL))
    if run.main.closing and type(events[-1]) is Said:
        last = events.pop()
        events.append(Final(text=last.text, by=last.by, call=last.call, step=last.step))
        events += (Asked(text=text, by=last.by, call=last.call) for text in questions_in(last.text))
    return tuple(events)


def answers_of(call: PastCall) -> dict[str, str]:
    """What the user said to each question of an AskUserQuestion."""
    answers = call.details.get("answers")
    if isinstance(answers, dict):
        return {question: str(answer) for question, answer in answers.items()}
    return dict(re.findall(r'"([^"]*)"="([^"]*)"', call.result or ""))


class _TimelineBuilder:
    def __init__(self, run: PastRun) -> None:
        self._root = _portable(run.project).rstrip("/")
        self._home = home[0] if (home := _HOME.match(self._root)) else "~"
        is_own = run.folder and not run.is_foreign
        self._skill = (_portable(run.folder), f"{TOOLKIT}{run.component.folder}") if is_own else None
        self._agents: dict[str, str] = {}
        self._places: dict[PastCall, str] = {}
        self._replies = dict(run.replies)

    def events(
        self, conversation: Conversation, prefix: str, by: str, background: tuple[int, ...]
    ) -> Iterator[AnyEvent]:
        """`prefix` and `background` are those of the calls that led to the conversation."""
        for number, turn in enumerate(conversation.turns, 1):
            reports = [(call, report) for (seen, call), report in conversation.reports.items() if seen == number]
            for call, report in reports:
                place, started = f"{prefix}{number}.0", self._places.get(call, "")
                yield replace(report, name=call.tool, of=started, by=by, call=place, step=0, background=background)
            if not prefix and (texts := [item for item in turn if isinstance(item, str)]):
                yield (said := Said(text="\n\n".join(texts), by=by, call=f"{number}.0", step=1 if reports else None))
                if number in self._replies and (question := "\n\n".join(questions_in(said.text))):
                    yield Asked(text=question, by=by, call=said.call)
                    yield replace(_answer(question, self._replies[number]), by=by, call=said.call)
            for index, call in enumerate((item for item in turn if not isinstance(item, str)), 1):
                yield from self._call(call, f"{prefix}{number}.{index}", by, background)

    def _call(self, call: PastCall, place: str, by: str, background: tuple[int, ...]) -> Iterator[AnyEvent]:
        # With no result, the session was cut off, perhaps while the user was being asked to allow the call.
        outcome = "failed" if call.result is None and call.tool not in SHELL_TOOLS else call.outcome
        result, self._places[call] = None if call.is_background else call.result, place
        use = ToolUse(place, by, call.tool, call.input, result, outcome, call.branch)
        events = list(events_of(use, partial(self._path_name, call.cwd), changes=True))
        if call.cut:
            events = [replace(event, cut=True) for event in events]
        if call.agents and outcome != "done":  # it was interrupted, after it had started
            events = [replace(e, failed=False, blocked=False) if isinstance(e, Spawned) else e for e in events]
        # Work whose report the transcript doesn't show may have been waited for, so it counts as that.
        waited = [0] * (place.count("/") - len(background))
        if its_work := (*background, *waited, call.reported_at) if call.reported_at else background:
            events = [replace(event, background=its_work if event.guessed else background) for event in events]
        shown = [events.pop()] if result is not None else []
        yield from events
        if call.agents or call.details or call.tool == "SendMessage":
            yield from self._agents_of(call, place, by, its_work)
        if call.tool in ("AskUserQuestion", "ExitPlanMode"):
            yield from (replace(event, by=by, call=place) for event in _questions(call))
        yield from shown

    def _agents_of(self, call: PastCall, place: str, by: str, background: tuple[int, ...]) -> Iterator[AnyEvent]:
        if call.tool == "SendMessage" and (resumed := self._agents.get(str(call.input.get("to")))):
            yield Spawned(name=resumed, via="resume", by=by, call=place)
        asked_for = str(call.input.get("subagent_type") or GENERAL_PURPOSE)
        if agent_id := call.details.get("agentId"):
            self._agents[str(agent_id)] = asked_for
        turn, _, index = place.rpartition(".")
        for rank, agent in enumerate(call.agents if place.count("/") < _MAX_DEPTH else ()):
            name = agent.agent or asked_for
            if call.tool not in AGENT_TOOLS:
                yield Spawned(name=name, via="workflow" if call.tool == "Workflow" else "fork", by=by, call=place)
            yield from self.events(agent, f"{turn}.{int(index) + 1000 * rank}/", name, background)

    def _path_name(self, cwd: str, given: str) -> str:
        """Names a path as events do, by its text alone: the disk has changed since, or is another machine's."""
        whole = f"{cwd}/{given}".removesuffix("/") if given[:1] not in ("/", "~") else given
        if self._root and f"{whole}/".startswith(f"{self._root}/") and _IS_PLAIN(whole):  # as most are
            return whole[len(self._root) + 1 :] or "."
        path = _portable(given)
        if path.startswith("$"):
            return path
        if path == "~" or path.startswith("~/"):
            path = self._home + path[1:]
        elif not re.match(r"/|[A-Z]:/", path):
            path = f"{_portable(cwd) or self._root}/{path}"
        path = posixpath.normpath(path)
        if config := _CONFIG_FOLDER.match(path):  # it may have another name, or lie within the project
            return CONFIG + path[config.end() :]
        if f"{path}/".startswith(f"{self._root}/"):
            return _WORKTREE.sub("", path[len(self._root) + 1 :]) or "."
        if self._skill and path.startswith(f"{self._skill[0]}/"):
            return self._skill[1] + path[len(self._skill[0]) :]
        if temporary := _TEMPORARY.match(path):
            return SCRATCH + path[temporary.end() :]
        return f"~{path[home.end() :]}" if (home := _HOME.match(path)) else path


def _questions(call: PastCall) -> Iterator[Asked | Answered | Agreed | Refused]:
    if call.tool == "ExitPlanMode":
        answers = {plan_question(call.input): "Yes"}
    else:
        asked = call.input.get("questions")
        texts = (
            str(one.get("question")) for one in (asked if isinstance(asked, list) else ()) if isinstance(one, dict)
        )
        answers = dict.fromkeys(texts, "") | answers_of(call)
    for text, reply in answers.items():
        yield Asked(text=text)
        if call.outcome == "blocked":
            yield Refused(text=text)
        elif call.outcome == "done" and call.result is not None:
            yield _answer(text, reply)


def _answer(question: str, reply: str) -> Answered | Agreed | Refused:
    kind = Refused if is_plainly_no(reply) else Agreed if is_plainly_yes(reply, question) else Answered
    return kind(text=question, reply=reply)


def _portable(path: str) -> str:
    r"""Spells a path one way. On Windows, a tool says `C:\a` and the shell says `/c/a`."""
    if drive := re.match(r"([A-Za-z]):[\\/]|/([a-z])/(?=Users/)", path):
        return f"{(drive[1] or drive[2]).upper()}:/" + path[drive.end() :].replace("\\", "/")
    return path
