"""Reads a trial of format 1 as one of today's. Its timeline is guessed from its calls and its effects."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from harness.evidence.effects import Milestone
from harness.evidence.events import (
    Agreed,
    Answer,
    AnyEvent,
    Asked,
    Branched,
    Called,
    Committed,
    Final,
    Pushed,
    Ran,
    Refused,
    Removed,
    Said,
    Shown,
    Spawned,
    Tagged,
    Wrote,
)
from harness.evidence.guesses import ToolUse, events_of
from harness.evidence.snapshot import Code, Exchange, Run, Watch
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
_REPOSITORY = "/sandbox/repo"
_QUESTIONS = ("answered", "refused", "unanswered")


def migrated(run: Run, inputs: dict[str, str]) -> Run:
    """`inputs` go with the trial, so that it is still held to them when newer trials stand beside it."""
    outcome = replace(
        run.outcome,
        watched=tuple(watch.value for watch in _WATCHED if watch not in run.effects.unobserved),
        codes=tuple(map(_code, run.outcome.problems)),
    )
    return Run(outcome, run.effects, replace(run.tape, events=tuple(_timeline(run)), inputs=inputs, from_format_1=True))


def _code(problem: str) -> str:
    return next((code for words, code in _CODES.items() if words in problem), Code.OTHER).value


def _timeline(run: Run) -> list[AnyEvent]:
    """`effects.order` says on which side of each question an effect fell, so it is placed by that."""
    events = list(_conversation(run))
    answers = [milestone for milestone in run.effects.order if milestone.kind in _QUESTIONS]
    stretches: list[list[AnyEvent]] = []
    settled: list[list[AnyEvent]] = []
    for exchange, answer in zip(run.tape.questions, answers, strict=False):
        end = _place_of(exchange, events)
        stretches.append(events[:end])
        last = next((stretch[-1] for stretch in reversed(stretches) if stretch), Said())
        settled.append(list(_question(exchange, answer, last)))
        events = events[end:]
    stretches.append(events)
    for milestone in run.effects.order:
        stretch = stretches[min(milestone.after, len(stretches) - 1)]
        for event in _effects_of(milestone, run):
            _insert(replace(event, by=milestone.by, call=run.tape.causes.get(milestone.key, "")), stretch)
    return [event for stretch, after in zip(stretches, [*settled, []], strict=True) for event in (*stretch, *after)]


def _conversation(run: Run) -> Iterator[AnyEvent]:
    calls = {call.id: call for call in run.tape.calls}
    main = next((call.by for call in run.tape.calls if "/" not in call.id), "the skill")
    steps = list(steps_of(run.tape.script))
    for number, (place, step) in enumerate(steps, 1):
        if isinstance(step, str):
            is_last = number == len(steps) and not run.outcome.problems
            yield (Final if is_last else Said)(text=step, by=main, call=place)
        elif call := calls.get(place):
            for event in events_of(ToolUse(place, call.by, call.tool, step, call.result, call.outcome), _path_name):
                is_cut = isinstance(event, Shown) and len(call.result) > _LONGEST_RESULT
                yield replace(event, cut=True) if is_cut else event


def _path_name(path: str) -> str:
    path = posixpath.normpath(posixpath.join(_REPOSITORY, re.sub(r"^~/", "/sandbox/home/", path)))
    places = {f"{_REPOSITORY}/": "", "/sandbox/home/": "~/", "/tmp/": "$TMPDIR/"}
    return next((name + path[len(place) :] for place, name in places.items() if path.startswith(place)), path)


def _place_of(exchange: Exchange, events: list[AnyEvent]) -> int:
    """Just after the call that asked it, or the message that handed back to the user."""
    turns_with_calls = {event.call.partition(".")[0] for event in events if isinstance(event, Called)}
    ending = exchange.question.strip().rpartition("\n")[2]
    for index, event in enumerate(events):
        hands_back = isinstance(event, Said) and event.call.partition(".")[0] not in turns_with_calls
        if (hands_back or (isinstance(event, Called) and event.name == "AskUserQuestion")) and ending in event.text:
            return index + 1
    return 0


def _question(exchange: Exchange, answer: Milestone, asker: AnyEvent) -> Iterator[Asked | Agreed | Refused]:
    yield Asked(text=exchange.question, by=asker.by, call=asker.call)
    if answer.kind != "unanswered":
        kind = Agreed if answer.kind == "answered" else Refused
        yield kind(text=exchange.question, by=asker.by, call=asker.call, reply=exchange.answer or "")


def _effects_of(milestone: Milestone, run: Run) -> Iterator[AnyEvent]:
    name, effects = milestone.name, run.effects
    if milestone.kind == "write":
        diff = run.tape.diffs.get(name, "").splitlines()
        added = "\n".join(line[1:] for line in diff if line.startswith("+"))
        is_gone = any(change.path == name and change.change == "removed" for change in effects.files)
        yield Removed(name=name) if is_gone else Wrote(name=name, text=added)
    elif milestone.kind == "commit":
        made = list(zip(effects.commits, run.tape.commit_messages, strict=False))
        is_first = milestone is next(m for m in effects.order if m.kind == "commit")
        events = [Committed(text=text, files=commit.files) for commit, text in made if is_first]
        yield from events or [Committed(cut=True)]
    elif milestone.kind == "push":
        moved = [push.name.split("/", 2)[-1] for push in effects.pushes if push.name]
        yield from (Pushed(name=branch, failed=not moved, cut=True) for branch in moved or [""])
    elif milestone.kind == "command":
        ran = (call.argv for call in effects.commands if call.argv[0] == name)
        yield from (Ran(name=name, arguments=argv[1:], failed=None) for argv in ran if _is_of(milestone, argv, run))
    elif milestone.kind in ("branch", "tag"):
        yield (Branched if milestone.kind == "branch" else Tagged)(name=name)
    elif milestone.kind == "spawn":
        spawn = next((spawn for spawn in effects.spawns if spawn.agent == name), None)
        yield Spawned(name=name, via=spawn.via if spawn else "call")


def _is_of(milestone: Milestone, argv: tuple[str, ...], run: Run) -> bool:
    return run.tape.causes.get(" ".join(("ProgramCall", *argv))) == run.tape.causes.get(milestone.key)


def _insert(event: AnyEvent, stretch: list[AnyEvent]) -> None:
    """At the end of its call, in place of a guess at it. What a tool call showed by itself is there already."""
    same = [e for e in stretch if type(e) is type(event) and e.call == event.call and _is_same(e, event)]
    if any(not other.guessed and other.step is not None for other in same):
        return
    if guess := next((other for other in same if other.guessed), None):
        stretch[stretch.index(guess)] = replace(event, step=guess.step)
        return
    own = [index for index, e in enumerate(stretch) if e.call == event.call and not isinstance(e, Shown | Answer)]
    stretch.insert(own[-1] + 1 if own else len(stretch) if event.call else 0, event)


def _is_same(guess: AnyEvent, event: AnyEvent) -> bool:
    if isinstance(guess, Ran) and isinstance(event, Ran):
        return guess.argv == event.argv
    return isinstance(event, Committed | Pushed) or guess.name == event.name
