"""What reached the model with no call: the text of hooks, and the files that `@` names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import commonprefix

from harness.evidence.events import AnyEvent, Compacted, Loaded, Told
from harness.model.transcript import Thread, Transcript
from harness.record.quirks import json_object
from harness.toolkit.model import Component

_OPENING = 200
_ATTACHED = re.compile(r"^Called the Read tool with the following input: (.*)", re.MULTILINE)


def attached_files(transcript: Transcript) -> list[tuple[Thread, int, str]]:
    """Gives each path with the turn that first had the file. Those that the runtime may restore after a compaction were
    read before."""
    found = (
        (thread, turn, path)
        for thread, turn, news in transcript.news
        for given in _ATTACHED.findall(news)
        if (turn, Compacted()) not in thread.arrivals and (path := (json_object(given) or {}).get("file_path"))
    )
    return list(dict.fromkeys((thread, turn, str(path)) for thread, turn, path in found))


def hook_texts(transcript: Transcript) -> Iterator[tuple[Thread, int, Told]]:
    """Gives each text with the turn that first had it. One that no request held has failed, and so has the rest of
    one that the runtime cut down to a preview."""
    used: Counter[tuple[int, str]] = Counter()
    for requests, turn, told in transcript.hook_texts:
        opening, arrived = told.text[:_OPENING], ""
        # A hook's end can be heard just after the request that holds its text.
        for at in () if told.failed else range(max(requests - 1, 0), len(transcript.news)):
            thread, next_turn, news = transcript.news[at]
            if news.count(opening) > used[at, opening]:
                used[at, opening] += 1
                start = news.index(told.text if told.text in news else opening)
                arrived = commonprefix([told.text, news[start:]])  # noqa: RUF071 (these are no paths)
                yield thread, next_turn, Told(name=told.name, text=arrived)
                break
        if rest := told.text[len(arrived) :].strip():
            yield transcript.main, turn, Told(name=told.name, text=rest, failed=True)


def skills_told(event: AnyEvent, skills: Sequence[Component]) -> list[Component]:
    """The skills whose whole text a hook gave to the model."""
    if not isinstance(event, Told) or event.failed:
        return []
    text = " ".join(event.text.split())
    bodies = {skill: " ".join(skill.document.text[skill.document.body_start :].split()) for skill in skills}
    return [skill for skill, body in bodies.items() if body and body in text]


def with_loads(events: Sequence[AnyEvent], skills: Sequence[Component]) -> Iterator[AnyEvent]:
    for event in events:
        yield event
        place = {key: getattr(event, key) for key in ("by", "call", "step", "background")}
        yield from (Loaded(name=skill.name, **place) for skill in skills_told(event, skills))
