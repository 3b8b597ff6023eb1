"""A run's timeline as the page shows it: one step for each tool call, and for each turn in which the model spoke."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.evidence.events import Answer, Asked, Called, Event, HookRan, Ran, Said, Sent, Shown, of_kind
from harness.verify.results import Breach

MAX_CALLS = 200
_VERBS = {"write": "wrote", "remove": "removed", "commit": "committed on", "push": "pushed to", "tag": "tagged"}


@dataclass(frozen=True)
class TimelineStep:
    id: str
    events: Sequence[Event]
    breaches: Sequence[Breach]
    skipped_before: int

    @property
    def depth(self) -> int:
        return self.id.count("/")

    @property
    def call(self) -> Called | None:
        return next(of_kind(self.events, Called), None)

    @property
    def said(self) -> str:
        return "\n\n".join(event.text.strip() for event in of_kind(self.events, Said))

    @property
    def result(self) -> str:
        return "\n".join(event.text for event in of_kind(self.events, Shown))

    @property
    def exchanges(self) -> list[tuple[Asked, Answer | None]]:
        answers = {answer.text: answer for answer in of_kind(self.events, Answer)}
        return [(asked, answers.get(asked.text)) for asked in of_kind(self.events, Asked)]

    @property
    def happenings(self) -> list[str]:
        return list(filter(None, map(_happening, self.events)))


def steps_of(timeline: Sequence[Event], breaches: Sequence[Breach]) -> Iterator[TimelineStep]:
    """A long run keeps its start, its last step, each question and each violating call."""
    events: dict[str, list[Event]] = defaultdict(list)
    for event in timeline:
        events[event.call].append(event)
    previous = -1
    for index, (call, own) in enumerate(events.items()):
        broken = [breach for breach in breaches if breach.call == call]
        if not call and not broken and not any(map(_happening, own)):
            previous = index
        elif index < MAX_CALLS or broken or index == len(events) - 1 or any(of_kind(own, Asked)):
            yield TimelineStep(call, own, broken, index - previous - 1)
            previous = index


def _happening(event: Event) -> str:
    if isinstance(event, HookRan):
        return f"the {event.name} hook `{event.command}`: {event.ending}"
    if isinstance(event, Ran):
        ending = "going by the command's text" if event.guessed else f"exit {event.status}" if event.status else ""
        return f"ran `{shlex.join(event.argv)}`{f' ({ending})' if ending else ''}"
    if isinstance(event, Sent):
        return f"sent `{shlex.join(event.argv) or event.name}`"
    verb = _VERBS.get(event.kind) if event.happened else None
    return f"{verb} `{event.name}`" if verb and event.name else ""
