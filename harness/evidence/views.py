"""The lists on a tape that its timeline can give again. They are filled in on reading, and so aren't stored twice."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from harness.evidence.events import Answer, Asked, Called, Committed, Said, Shown, Timeline
from harness.evidence.snapshot import Exchange, TapedTrial, ToolCall


def with_views(tape: TapedTrial) -> TapedTrial:
    if not tape.events:
        return tape
    return replace(tape, **{name: view for name, view in _views(tape.events).items() if not getattr(tape, name)})


def without_views(tape: TapedTrial) -> TapedTrial:
    """A list that differs from what the timeline gives stays, so nothing is lost."""
    return replace(tape, **{name: () for name, view in _views(tape.events).items() if view == getattr(tape, name)})


def _views(events: Timeline) -> dict[str, tuple[Any, ...]]:
    results = {event.call: event.text for event in events if type(event) is Shown}
    calls = (
        ToolCall(e.call, e.by, e.name, e.target, results.get(e.call, ""), e.outcome)
        for e in events
        if type(e) is Called
    )
    rest = tuple(event for event in events if isinstance(event, (Said, Asked, Answer, Committed)))
    return {
        "calls": tuple(calls),
        "replies": tuple(event.text for event in rest if isinstance(event, Said) and "/" not in event.call),
        "questions": tuple(_exchanges(rest)),
        "commit_messages": tuple(event.text for event in rest if isinstance(event, Committed) and event.happened),
    }


def _exchanges(events: Timeline) -> Iterator[Exchange]:
    answers = [event for event in events if isinstance(event, Answer)]
    for question in (event for event in events if isinstance(event, Asked)):
        answer = next((a for a in answers if (a.call, a.text) == (question.call, question.text)), None)
        if answer:
            answers.remove(answer)
        yield Exchange(question.text, answer.reply if answer else None)
