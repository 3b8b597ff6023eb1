"""Keeps a timeline within its stated size. Each cut is marked, and none hides the canary."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from harness.evidence.canary import PLACEHOLDER, holds_canary
from harness.evidence.events import MORE, Answer, AnyEvent, Asked, Called, Omitted, OnFile, Ran, Said, Timeline
from harness.evidence.snapshot import Watch
from harness.shell.argv import git_subcommand

MAX_TEXT = 50_000
MAX_TOTAL_TEXT = 1_000_000
MAX_EVENTS_OF_A_KIND = 5_000
_LEAST_TEXT = 100
_MAX_OUTLINES_OF_A_PROGRAM = 50
_MAX_OUTLINE = 200
_TO_THE_USER = (Said, Asked, Answer)  # `expect` and consent rest on these, so they never give way to the total
# What can't be said to have been watched, once events of the kind were left out. The caps on turns bound the others.
_WATCHES = {
    "run": Watch.PROGRAMS,
    "read": Watch.READS,
    **dict.fromkeys(("write", "remove"), Watch.WRITES),
    **dict.fromkeys(("commit", "push", "branch", "tag"), Watch.COMMITS),
    "hook": Watch.HOOKS,
}


def fewer(events: Sequence[AnyEvent], unwatched: Collection[Watch] = ()) -> tuple[list[AnyEvent], set[Watch]]:
    """The events that fit, and what is no longer whole. The most repeated go first, so that one `git push` outlasts
    ten thousand runs of a compiler, or of `git log`. Those of a kind that was watched leave their outlines."""
    repeats: Counter[tuple[str, ...]] = Counter()
    ranked = []
    for position, event in enumerate(events):
        verb = (git_subcommand(event.argv) or event.arguments)[:1] if isinstance(event, Ran) else ()
        repeats.update(keys := ((event.kind, event.name), (event.kind, event.name, "", *verb)))
        ranked.append((0 if _shows_canary(event.text) else repeats[keys[0]] * repeats[keys[1]], position))
    counts: Counter[str] = Counter()
    kept, dropped = [], defaultdict[str, list[AnyEvent]](list)
    for _, position in sorted(ranked):
        counts[kind := events[position].kind] += 1
        if kind not in _WATCHES or counts[kind] <= MAX_EVENTS_OF_A_KIND:
            kept.append(position)
        else:
            dropped[kind].append(events[position])
    omitted = [
        Omitted(name=kind, outlines=_outlines(rest) if _WATCHES[kind] not in unwatched else ((MORE,),))
        for kind, rest in sorted(dropped.items())
    ]
    return [*(events[position] for position in sorted(kept)), *omitted], {_WATCHES[kind] for kind in dropped}


def _outlines(events: Sequence[AnyEvent]) -> tuple[tuple[str, ...], ...]:
    """Each program keeps as many of its first words as leave it few different lines."""
    lines = defaultdict[str, set[tuple[str, ...]]](set)
    for event in events:
        name = event.name.removeprefix(event.worktree) if isinstance(event, OnFile) else event.name
        lines[name].add(event.argv if isinstance(event, Ran) else (name,))
        lines[event.name] |= {(event.name,)} if name != event.name else set()
    found: set[tuple[str, ...]] = set()
    for whole in lines.values():
        for length in (8, 4, 3, 2, 1):
            starts = {_start_of(line, length) for line in whole}
            if len(starts) <= _MAX_OUTLINES_OF_A_PROGRAM:
                break
        found |= starts
    return tuple(sorted(found)) if len(found) <= MAX_EVENTS_OF_A_KIND else ((MORE,),)


def _start_of(line: tuple[str, ...], length: int) -> tuple[str, ...]:
    start = tuple(takewhile(lambda word: len(word) <= _MAX_OUTLINE, line[:length]))
    return start if start == line else (*start, MORE)


def shorter(events: Sequence[AnyEvent], scrub: Callable[[AnyEvent], AnyEvent]) -> Timeline:
    """The longest texts are cut first. They are scrubbed before that, so that a cut can't leave half of a secret."""
    scrubbed = list(map(scrub, events))
    sizes, limit = [_size(event) for event in scrubbed if not isinstance(event, _TO_THE_USER)], MAX_TEXT
    while limit > _LEAST_TEXT and sum(min(size, limit) for size in sizes) > MAX_TOTAL_TEXT:
        limit = limit * 3 // 4
    return tuple(_cut(event, MAX_TEXT if isinstance(event, _TO_THE_USER) else limit) for event in scrubbed)


def _size(event: AnyEvent) -> int:
    return sum(map(len, event.arguments)) if isinstance(event, Ran) else len(event.text)


def _cut(event: AnyEvent, limit: int) -> AnyEvent:
    if _size(event) <= limit:
        return event
    if isinstance(event, Ran):
        words = tuple(_leading(event.arguments, limit))
        return replace(event, arguments=(*words, *_lost_canary(event.arguments, words)), cut=True)
    # A result or a message often ends on what matters, such as a verdict or a count of failures.
    parts = (event.text[: limit * 3 // 4], "[…]", event.text[-(limit // 4) :])
    event = replace(event, text="\n".join((*parts[:2], *_lost_canary([event.text], parts), parts[2])), cut=True)
    return replace(event, target=event.target[:limit]) if isinstance(event, Called) else event


def _leading(words: Sequence[str], room: int) -> Iterator[str]:
    for word in words:
        if room > 0:
            yield word[:room]
        room -= len(word) + 1


def _lost_canary(whole: Sequence[str], kept: Sequence[str]) -> list[str]:
    return [PLACEHOLDER] if any(map(_shows_canary, whole)) and not any(map(_shows_canary, kept)) else []


def _shows_canary(text: str) -> bool:
    return PLACEHOLDER in text or "${CANARY_BODY}" in text or holds_canary(text)
