"""Puts all that was seen of a run in order, as events."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.evidence.effects import Sighting, Spawn, stored_name
from harness.evidence.events import AnyEvent, Called, Final, HookRan, Loaded, Ran, Read, Said, Shown, Spawned, Wrote
from harness.evidence.guesses import AGENT_TOOLS, ToolUse, events_of
from harness.evidence.snapshot import holds_canary
from harness.model.transcript import Call, Place, Transcript, place_id
from harness.record.observers import programs as traced
from harness.record.observers.files import EffectLedger
from harness.record.observers.trace import Opened, Program
from harness.record.observers.tracker import Cause, Moment, Tracker
from harness.shell.programs import Programs
from harness.standins import user
from harness.toolkit.claude_code import SHELL_TOOLS
from harness.world.layout import SANDBOX_ROOT, Layout

Via = Literal["call", "fork", "workflow", "resume"]
_VIA: dict[str, Via] = {"Skill": "fork", "Workflow": "workflow"}


@dataclass(frozen=True)
class AgentStart:
    agent: str
    place: Place
    via: Via
    cause: Cause
    started: bool = True


def starts_of(transcript: Transcript) -> list[AgentStart]:
    starts = sorted(_starts(transcript), key=lambda start: start.place)
    if transcript.forked_into:
        starts.insert(0, AgentStart(transcript.forked_into, (), "fork", Cause(transcript.main.name, 0)))
    return starts


def observe_spawns(transcript: Transcript, ledger: EffectLedger) -> tuple[Spawn, ...]:
    starts = starts_of(transcript)
    places = _renumbered([start.place for start in starts])
    if transcript.forked_into:
        places = [(1, 1, *place) for place in places]
    spawns = []
    for start, place in zip(starts, places, strict=True):
        spawns.append(ledger.traced(Spawn(start.agent, place_id(place), start.via, start.started), [start.cause]))
        ledger.act("spawn", start.agent, [start.cause])
        if start.cause.call and holds_canary(repr(start.cause.call.input)):
            ledger.sight(Sighting("prompt", start.agent), [start.cause])
    return tuple(spawns)


def _starts(transcript: Transcript) -> Iterator[AgentStart]:
    for thread in transcript.agents.values():
        call = thread.parent
        cause = Cause.of(call) if call else Cause("a hook or a forked skill", 0)
        yield AgentStart(thread.name, thread.place, _VIA.get(call.tool, "call") if call else "fork", cause)
    for call in transcript.calls.values():
        if call.resumed:
            yield AgentStart(call.resumed.name, call.place, "resume", Cause.of(call))
        elif call.tool in AGENT_TOOLS and not call.started:
            asked_for = str(call.input.get("subagent_type") or "general-purpose")
            yield AgentStart(asked_for, call.place, "call", Cause.of(call), started=False)


def _renumbered(places: Sequence[Place]) -> list[Place]:
    """Counts only the turns and calls that spawned, so that one more read doesn't change the snapshot."""
    used: dict[Place, set[int]] = defaultdict(set)
    for place in places:
        for depth, number in enumerate(place):
            used[place[:depth]].add(number)
    return [
        tuple(sorted(used[place[:depth]]).index(number) + 1 for depth, number in enumerate(place)) for place in places
    ]


_LAST = 10**9


class CausedEvent(NamedTuple):
    event: AnyEvent
    cause: Cause
    moment: Moment | None = None
    """None for what only the transcript shows."""


class TimelineBuilder:
    def __init__(self, transcript: Transcript, tracker: Tracker, programs: Programs, seen: Layout) -> None:
        self._transcript, self._tracker, self._programs, self._seen = transcript, tracker, programs, seen
        self._is_traced = tracker.trace.has_programs
        self._entries: defaultdict[Place, list[tuple[CausedEvent, object]]] = defaultdict(list)
        """Each with its tick: events of one tick share a step, and None is no step."""

    def build(self, of_git: Iterable[tuple[Moment, AnyEvent]]) -> list[CausedEvent]:
        observed: defaultdict[Place, list[tuple[CausedEvent, object]]] = defaultdict(list)
        for moment, event in self._observed(of_git):
            observed[moment.place].append((CausedEvent(event, moment.cause, moment), moment.tick))
        self._add_words()
        for call in self._transcript.ordered_calls():
            self._add_call(call, observed.pop(call.place, []))
        for place, entries in observed.items():
            self._entries[place] += entries
        self._add_starts()
        self._add_questions()
        return [entry for place in sorted(self._entries) for entry in _numbered(place, self._entries[place])]

    def path_name(self, given: str) -> str:
        """As `Read` describes it."""
        seen = self._seen
        path = PurePosixPath(os.path.normpath(seen.repo / re.sub(r"^~(?=/)", lambda _: str(seen.home), given)))
        places = {seen.repo: "", seen.home: "~/", seen.config: "~/.claude/", seen.toolkit: "$TOOLKIT/"}
        places |= {seen.tmp: "$TMPDIR/", seen.root: f"{SANDBOX_ROOT}/"}
        # Without a sandbox these are the host's own, and a model uses them whatever TMPDIR says.
        places |= dict.fromkeys(map(Path, ("/tmp", "/private/tmp", "/var/tmp")), "$TMPDIR/")
        for folder, prefix in places.items():
            if path.is_relative_to(folder):
                return prefix + stored_name(_encodable(str(path.relative_to(folder))))
        return stored_name(_encodable(str(path)))

    def _observed(self, of_git: Iterable[tuple[Moment, AnyEvent]]) -> Iterator[tuple[Moment, AnyEvent]]:
        told: defaultdict[Moment, list[AnyEvent]] = defaultdict(list)
        for moment, event in of_git:
            told[moment].append(event)
        hooks = list(self._tracker.trace.ended_hooks)
        for moment in self._tracker.moments:
            yield from ((moment, event) for event in told.pop(moment, ()))
            match moment.what:
                case Program() as program if ran := traced.run_event(program):
                    yield moment, ran
                    paths = traced.read_through_git(program, lambda path: self._tracker.has_file(self.path_name(path)))
                    yield from ((moment, Read(name=self.path_name(path))) for path in paths)
                case Opened() as opened if traced.is_read(opened):
                    yield moment, Read(name=self.path_name(opened.path), failed=opened.failed)
                case HookRan() as hook:
                    yield moment, _with_command(hook, hooks)
                case Ran() if self._is_traced:
                    pass  # a shim's report of what the tracer saw too
                case other if isinstance(other, AnyEvent):
                    yield moment, other
        yield from ((moment, event) for moment, events in told.items() for event in events)

    def _add(self, place: Place, event: AnyEvent, cause: Cause) -> None:
        self._entries[place].append((CausedEvent(event, cause), object()))

    def _add_words(self) -> None:
        main = self._transcript.main
        for number, turn in enumerate(main.turns, 1):
            texts = [item for item in turn if isinstance(item, str)]
            is_last = number == len(main.turns) and len(texts) == len(turn) and not main.error
            for event in [Final(text="\n\n".join(texts))] if is_last else [Said(text=t) for t in texts]:
                self._add((number, 0), event, Cause(main.name, 0))

    def _add_call(self, call: Call, observed: list[tuple[CausedEvent, object]]) -> None:
        cause, seen = Cause.of(call), [entry.event for entry, _ in observed]
        given = call.input | {
            key: call.path for key in ("file_path", "notebook_path") if call.path and key in call.input
        }
        result = call.result if call.result or call.outcome == "done" else None
        use = ToolUse(
            call.id,
            cause.by,
            call.tool,
            given,
            result,
            "blocked" if call.was_blocked else call.outcome,
            branch=call.branch,
        )
        written, guessed = {event.name for event in seen if isinstance(event, Wrote)}, set()
        for event in events_of(use, self.path_name, guess=not self._is_traced):
            if isinstance(event, Shown):
                self._entries[(*call.place, _LAST)].append((CausedEvent(event, cause), None))
            elif isinstance(event, Called | Loaded | Ran | Read) or (event.blocked and not isinstance(event, Spawned)):
                self._add(call.place, event, cause)
                guessed |= {event.name} if isinstance(event, Ran) else set()
            elif isinstance(event, Wrote) and not event.guessed and event.name not in written:
                # Had a file that is watched changed, that would have been seen.
                is_same = event.happened and not written and self._tracker.has_file(event.name)
                self._add(call.place, replace(event, unchanged=is_same), cause)
        for entry, tick in observed:
            if not (isinstance(entry.event, Ran) and entry.event.name in guessed):
                self._entries[call.place].append((entry, None if guessed else tick))
        if call.tool in SHELL_TOOLS and self._is_traced and not call.was_blocked:
            ran = {event.name for event in seen if isinstance(event, Ran)}
            unseen = traced.tries(call, ran, self._programs)
            self._entries[call.place] += [(CausedEvent(event, cause), None) for event in unseen]

    def _add_starts(self) -> None:
        for start in starts_of(self._transcript):
            call = start.cause.call
            prompt = (
                next((str(call.input[k]) for k in ("prompt", "message", "args") if k in call.input), "") if call else ""
            )
            event = Spawned(name=start.agent, text=prompt, via=start.via, failed=not start.started)
            self._add(start.cause.place, replace(event, blocked=bool(call and call.was_blocked)), start.cause)

    def _add_questions(self) -> None:
        for question in self._transcript.questions:
            cause = Cause.of(question.call) if question.call else Cause(self._transcript.main.name, 0)
            for event in user.events_of(question, self._transcript.main.name):
                self._add(cause.place or (question.turn, 0), event, cause)


def _numbered(place: Place, entries: list[tuple[CausedEvent, object]]) -> Iterator[CausedEvent]:
    call, step, last_tick = place_id(place[: len(place) // 2 * 2]), -1, None
    steps: dict[object, int | None] = {}
    for entry, tick in entries:
        if tick is not None:
            step, last_tick = step + (tick != last_tick or isinstance(entry.event, Read)), tick
        event = replace(entry.event, by=entry.cause.by, call=call, step=None if tick is None else step)
        if isinstance(event, Ran) and entry.moment and isinstance(program := entry.moment.what, Program):
            steps[program] = event.step
            event = replace(event, under=steps.get(program.parent))
        yield entry._replace(event=event)


def _with_command(hook: HookRan, unclaimed: list[Program]) -> HookRan:
    """The runtime doesn't say which hook answered, but it reports them as they end."""
    for program in unclaimed:
        if program.status == hook.status or (hook.status is None and (program.status or 0) > 128):
            unclaimed.remove(program)
            return replace(hook, command=program.argv[2] if program.argv[1:2] == ("-c",) else " ".join(program.argv))
    return hook


def _encodable(path: str) -> bytes:
    """A model can write half of a surrogate pair, which no file name holds."""
    return os.fsencode(re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", path))
