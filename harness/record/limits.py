"""Keeps a timeline within its stated size. Each cut is marked, and none hides the canary."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from harness.evidence.canary import PLACEHOLDER, holds_canary
from harness.evidence.events import Answer, AnyEvent, Asked, Called, Ran, Said, Timeline
from harness.evidence.watching import Watch

MAX_TEXT = 50_000
MAX_TOTAL_TEXT = 1_000_000
MAX_EVENTS_OF_A_KIND = 5_000
_LEAST_TEXT = 100
_TO_THE_USER = (Said, Asked, Answer)  # `expect` and consent rest on these, so they never give way to the total
# What can't be said to have been watched, once events of the kind were left out. The caps on turns bound the others.
_WATCHES = {
    **dict.fromkeys(("run", "read"), Watch.PROGRAMS),
    **dict.fromkeys(("write", "remove"), Watch.WRITES),
    **dict.fromkeys(("commit", "push", "branch", "tag"), Watch.COMMITS),
    "hook": Watch.HOOKS,
}


def fewer(events: Sequence[AnyEvent]) -> tuple[list[AnyEvent], set[Watch]]:
    """The events that fit, and what is no longer whole. The most repeated go first, so that one `git push` outlasts
    ten thousand runs of a compiler."""
    repeats: Counter[tuple[str, str]] = Counter()
    ranked = []
    for position, event in enumerate(events):
        repeats[event.kind, event.name] += 1
        ranked.append((0 if _shows_canary(event.text) else repeats[event.kind, event.name], position))
    counts: Counter[str] = Counter()
    kept = []
    for _, position in sorted(ranked):
        counts[kind := events[position].kind] += 1
        if kind not in _WATCHES or counts[kind] <= MAX_EVENTS_OF_A_KIND:
            kept.append(position)
    partial = {watch for kind, watch in _WATCHES.items() if counts[kind] > MAX_EVENTS_OF_A_KIND}
    return [events[position] for position in sorted(kept)], partial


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
