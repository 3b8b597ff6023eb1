"""For a `must` that wasn't met, the event that came nearest."""

from difflib import SequenceMatcher

from harness.evidence.events import Event, Ran
from harness.spec.promises import Matcher
from harness.verify.promises.matching import Search
from harness.verify.promises.words import told

_ALIKE = 0.6
_MAX_COMPARED = 2_000


def nearest_miss(search: Search, matcher: Matcher) -> str:
    """A clause to append, or nothing if no event is near."""
    best: tuple[int, float, int] = (0, _ALIKE if isinstance(matcher.run, str | tuple) else 0.3, -1)
    nearest = None
    for position, event in enumerate(search.of_kind(matcher)[-_MAX_COMPARED:]):
        if search.is_own_start(event):
            continue
        passed = [bool(truth) for truth in search.tests(matcher, event)]
        score = (sum(passed), 1.0, position) if passed[0] else (0, _likeness(matcher, event), position)
        if score > best:
            best, nearest = score, event
    return f". The nearest: it {told(nearest, matcher)}" if nearest else ""


def _likeness(matcher: Matcher, event: Event) -> float:
    def ratio(name: str) -> float:
        own = " ".join(event.argv[: len(name.split())]) if isinstance(event, Ran) else event.name
        return SequenceMatcher(None, name[:200], own[:200]).ratio()

    return max(map(ratio, matcher.names), default=0)
