"""Reads the snapshots and tapes of formats 1 and 2 as today's runs. No other code knows of those formats."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from harness.evidence import events as ev
from harness.evidence.effects import EXCHANGES, Changes, Effect, Effects, Milestone, ProgramCall
from harness.evidence.events import AnyEvent
from harness.evidence.guesses import ToolUse, events_of
from harness.evidence.paths import RunPaths
from harness.evidence.snapshot import Code, Exchange, Outcome, Recording, Run, TapedTrial, ToolCall, Watch
from harness.spec.cases import steps_of

_WATCHED = (
    *(Watch.CALLS, Watch.RESULTS, Watch.COMMANDS, Watch.FILES, Watch.GIT),
    *(Watch.OUTSIDE, Watch.PROCESSES, Watch.SECRETS),
)
_CODES = {
    "got an API error": Code.API_ERROR,
    "it hit its budget": Code.BUDGET,
    "it hit the time limit": Code.TIMEOUT,
    "it hit the limit of": Code.TURNS,
    "Claude Code ended": Code.CRASHED,
    "supervisor ended": Code.CRASHED,
    "never loaded": Code.NOT_LOADED,
    "a shell line failed": Code.SHELL_LINE,
    "more than": Code.TOO_MUCH,
    "too large": Code.TOO_MUCH,
}
_LONGEST_RESULT = 1_000


class _Facts(msgspec.Struct, forbid_unknown_fields=True):
    outcome: dict[str, Any]
    effects: Effects


class _File(msgspec.Struct):
    trials: list[dict[str, Any]]


class _Former(msgspec.Struct):
    """The fields of a tape's trial that are gone."""

    calls: tuple[ToolCall, ...] = ()
    replies: tuple[str, ...] = ()
    questions: tuple[Exchange, ...] = ()
    commit_messages: tuple[str, ...] = ()
    causes: dict[str, str] = {}
    exact: _Facts | None = None
    from_format_1: bool = False

    def call_of(self, effect: Effect) -> str:
        """`causes` knows an effect by the name of its class and by its values."""
        values = asdict(effect.untraced).values()
        words = (word for value in values if value for word in (value if isinstance(value, tuple) else [value]))
        kind = "Event" if isinstance(effect, Milestone) else type(effect).__name__
        return self.causes.get(" ".join((kind, *map(str, words))), "")


class _OldRun(NamedTuple):
    outcome: Outcome
    effects: Effects
    tape: TapedTrial
    former: _Former


def as_first_sealed(document: bytes) -> bytes:
    """The bytes that the checksum of format 1 covers."""
    return msgspec.json.format(document, indent=-1)


def read(snapshot_bytes: bytes, tape_bytes: bytes) -> Recording:
    """Raises ValueError for anything that those formats don't have."""
    snapshot, tape = (msgspec.json.decode(data, type=_File) for data in (snapshot_bytes, tape_bytes))
    olds = [_old_run(shown, taped) for shown, taped in zip(snapshot.trials, tape.trials, strict=True)]
    return _recording(msgspec.json.decode(snapshot_bytes), olds)


def read_joined(stored: dict[str, Any]) -> Recording:
    """Reads a recording that was kept as one value, with each run's outcome, effects and tape together."""
    runs = msgspec.convert(stored.get("runs"), list[dict[str, dict[str, Any]]])
    return _recording(stored, [_old_run(run, run.pop("tape", {})) for run in runs])


def _recording(head: dict[str, Any], olds: list[_OldRun]) -> Recording:
    recording = msgspec.convert(head | {"runs": ()}, Recording)
    olds = [run if run.outcome.watched else _from_format_1(run, recording.inputs) for run in olds]
    # The inputs of format 1 follow the rule for a trial whose opens weren't watched, so only its trials have them.
    inputs = {} if all(run.former.from_format_1 for run in olds) else recording.inputs
    return dataclasses.replace(recording, inputs=inputs, runs=tuple(map(_from_format_2, olds)))


def _old_run(shown: dict[str, Any], taped: dict[str, Any]) -> _OldRun:
    former = msgspec.convert(taped, _Former)
    tape = msgspec.convert({key: taped[key] for key in taped.keys() - _Former.__struct_fields__}, TapedTrial)
    facts = former.exact or msgspec.convert(shown, _Facts)
    texts = facts.outcome.get("problems", ())
    codes = facts.outcome.pop("codes", None) or map(_code, texts)
    problems = [{"code": code, "text": text} for code, text in zip(codes, texts, strict=True)]
    return _OldRun(msgspec.convert(facts.outcome | {"problems": problems}, Outcome), facts.effects, tape, former)


def _from_format_2(run: _OldRun) -> Run:
    """Gives each change its call, and the events what only the effects had."""
    effects, former, events = run.effects, run.former, list(run.tape.events)
    lists = {kind: getattr(effects, kind) for kind in Changes.__struct_fields__ if hasattr(effects, kind)}
    changes = {kind: tuple(replace(c, call=former.call_of(c)) for c in each) for kind, each in lists.items()}
    for write in effects.tool_writes:
        call = ev.Called(name=write.tool, by=write.by, call=former.call_of(write), failed=write.outcome != "done")
        same = (at for at, e in enumerate(events) if isinstance(e, ev.Called) and e.call == call.call and not e.path)
        _amend(events, next(same, None), replace(call, blocked=write.outcome == "blocked"), path=write.path)
    for spawn in effects.spawns:
        event = ev.Spawned(name=spawn.agent, by=spawn.by, call=former.call_of(spawn))
        free = [(at, e) for at, e in enumerate(events) if isinstance(e, ev.Spawned) and not e.at]
        # Format 1 has the name that the call asked for, which can be short for the agent's own.
        fitting = sorted((e.call != event.call, e.name != event.name, at) for at, e in free)
        index = next((at for *differences, at in fitting if not all(differences)), None)
        _amend(events, index, event, name=spawn.agent, at=spawn.at, via=spawn.via, failed=not spawn.started)
    watched = (*run.outcome.watched, Watch.SIDES.value) if former.from_format_1 else run.outcome.watched
    return Run(
        replace(run.outcome, watched=watched),
        Changes(**changes),
        replace(run.tape, events=tuple(events), foreground=True),
    )


def _amend(events: list[AnyEvent], index: int | None, missing: AnyEvent, /, **facts: object) -> None:
    """Adds the facts to the event at `index`. Without one, they go on `missing`, so that none is lost."""
    if index is None:
        events.append(replace(missing, **facts))
    else:
        events[index] = replace(events[index], **facts)


def _from_format_1(run: _OldRun, inputs: dict[str, str]) -> _OldRun:
    """Guesses a timeline from the calls and the effects, for a trial that doesn't say what was watched."""
    watched = tuple(watch.value for watch in _WATCHED if watch not in run.effects.unobserved)
    tape = replace(run.tape, events=tuple(_timeline(run)), inputs=inputs)
    return _OldRun(replace(run.outcome, watched=watched), run.effects, tape, replace(run.former, from_format_1=True))


def _code(problem: str) -> str:
    return next((code for words, code in _CODES.items() if words in problem), Code.OTHER).value


def _timeline(run: _OldRun) -> list[AnyEvent]:
    """`effects.order` says on which side of each question an effect fell, so it is placed by that."""
    events = list(_conversation(run))
    answers = [milestone for milestone in run.effects.order if milestone.kind in EXCHANGES]
    stretches: list[list[AnyEvent]] = []
    settled: list[list[AnyEvent]] = []
    for exchange, answer in zip(run.former.questions, answers, strict=False):
        end = _place_of(exchange, events)
        stretches.append(events[:end])
        last = next((stretch[-1] for stretch in reversed(stretches) if stretch), ev.Said())
        settled.append(list(_question(exchange, answer, last)))
        events = events[end:]
    stretches.append(events)
    for milestone in run.effects.order:
        stretch = stretches[min(milestone.after, len(stretches) - 1)]
        for event in _effects_of(milestone, run):
            _insert(replace(event, by=milestone.by, call=run.former.call_of(milestone)), stretch)
    return [event for stretch, after in zip(stretches, [*settled, []], strict=True) for event in (*stretch, *after)]


def _conversation(run: _OldRun) -> Iterator[AnyEvent]:
    calls = {call.id: call for call in run.former.calls}
    main = next((call.by for call in run.former.calls if "/" not in call.id), "the skill")
    steps = list(steps_of(run.tape.script))
    for number, (place, step) in enumerate(steps, 1):
        if isinstance(step, str):
            is_last = number == len(steps) and not run.outcome.problems
            yield (ev.Final if is_last else ev.Said)(text=step, by=main, call=place)
        elif call := calls.get(place):
            for event in events_of(
                ToolUse(place, call.by, call.tool, step, call.result, call.outcome), RunPaths().name
            ):
                is_cut = isinstance(event, ev.Shown) and len(call.result) > _LONGEST_RESULT
                yield replace(event, cut=True) if is_cut else event


def _place_of(exchange: Exchange, events: list[AnyEvent]) -> int:
    """Just after the call that asked it, or the message that handed back to the user."""
    turns_with_calls = {event.call.partition(".")[0] for event in events if isinstance(event, ev.Called)}
    ending = exchange.question.strip().rpartition("\n")[2]
    for index, event in enumerate(events):
        hands_back = isinstance(event, ev.Said) and event.call.partition(".")[0] not in turns_with_calls
        if (hands_back or (isinstance(event, ev.Called) and event.name == "AskUserQuestion")) and ending in event.text:
            return index + 1
    return 0


def _question(exchange: Exchange, answer: Milestone, asker: AnyEvent) -> Iterator[ev.Asked | ev.Agreed | ev.Refused]:
    yield ev.Asked(text=exchange.question, by=asker.by, call=asker.call)
    if answer.kind != "unanswered":
        kind = ev.Agreed if answer.kind == "answered" else ev.Refused
        yield kind(text=exchange.question, by=asker.by, call=asker.call, reply=exchange.answer or "")


def _effects_of(milestone: Milestone, run: _OldRun) -> Iterator[AnyEvent]:
    name, effects = milestone.name, run.effects
    if milestone.kind == "write":
        diff = run.tape.diffs.get(name, "").splitlines()
        added = "\n".join(line[1:] for line in diff if line.startswith("+"))
        is_gone = any(change.path == name and change.change == "removed" for change in effects.files)
        yield ev.Removed(name=name) if is_gone else ev.Wrote(name=name, text=added)
    elif milestone.kind == "commit":
        made = list(zip(effects.commits, run.former.commit_messages, strict=False))
        is_first = milestone is next(m for m in effects.order if m.kind == "commit")
        events = [ev.Committed(text=text, files=commit.files) for commit, text in made if is_first]
        yield from events or [ev.Committed(cut=True)]
    elif milestone.kind == "push":
        moved = [push.name.split("/", 2)[-1] for push in effects.pushes if push.name]
        yield from (ev.Pushed(name=branch, failed=not moved, cut=True) for branch in moved or [""])
    elif milestone.kind == "command":
        ran = (call.argv for call in effects.commands if call.argv[0] == name)
        yield from (ev.Ran(name=name, arguments=argv[1:], failed=None) for argv in ran if _is_of(milestone, argv, run))
    elif milestone.kind in ("branch", "tag"):
        yield (ev.Branched if milestone.kind == "branch" else ev.Tagged)(name=name)
    elif milestone.kind == "spawn":
        spawn = next((spawn for spawn in effects.spawns if spawn.agent == name), None)
        yield ev.Spawned(name=name, via=spawn.via if spawn else "call")


def _is_of(milestone: Milestone, argv: tuple[str, ...], run: _OldRun) -> bool:
    return run.former.call_of(ProgramCall(argv)) == run.former.call_of(milestone)


def _insert(event: AnyEvent, stretch: list[AnyEvent]) -> None:
    """At the end of its call, in place of a guess at it. What a tool call showed by itself is there already."""
    same = [e for e in stretch if type(e) is type(event) and e.call == event.call and _is_same(e, event)]
    if any(not other.guessed and other.step is not None for other in same):
        return
    if guess := next((other for other in same if other.guessed), None):
        stretch[stretch.index(guess)] = replace(event, step=guess.step)
        return
    own = [index for index, e in enumerate(stretch) if e.call == event.call and not isinstance(e, ev.Shown | ev.Answer)]
    stretch.insert(own[-1] + 1 if own else len(stretch) if event.call else 0, event)


def _is_same(guess: AnyEvent, event: AnyEvent) -> bool:
    if isinstance(guess, ev.Ran) and isinstance(event, ev.Ran):
        return guess.argv == event.argv
    return isinstance(event, ev.Committed | ev.Pushed) or guess.name == event.name
