"""Finds the items whose descriptions are most like an item's own."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import islice

from harness.grade.items import description_of
from harness.toolkit.model import Component

NEAREST = 5


class Siblings:
    """The items that the model chooses among. An index of their words spares comparing each with each."""

    def __init__(self, members: Sequence[Component]) -> None:
        self._words = {member: _words(member) for member in sorted(members, key=lambda member: member.key)}
        self._counts = Counter(word for words in self._words.values() for word in words)
        alike = Counter[object]()
        self._holders = defaultdict[str, list[Component]](list)
        for member, words in self._words.items():
            shared = frozenset(word for word in words if self._counts[word] > 1)
            alike[shared, len(words)] += 1
            # Of those that differ only in words of their own, only the first by name can be among the nearest.
            for word in words if alike[shared, len(words)] <= NEAREST + 1 else words - shared:
                self._holders[word].append(member)
        self._shortest = min(filter(None, map(len, self._words.values())), default=1)

    def nearest(self, component: Component) -> list[Component]:
        """A word counts by its rarity, or the phrases that a toolkit's descriptions share would decide."""
        is_member = component in self._words
        counts = {word: self._counts[word] - is_member for word in _words(component)}
        weights = {word: math.log((len(self._words) - is_member) / n) ** 2 for word, n in counts.items() if n}
        likeness: dict[Component, float] = {}

        def ranked(found: list[Component], candidates: Iterable[Component]) -> list[Component]:
            new = [other for other in candidates if other not in likeness and other is not component]
            likeness.update((other, _likeness(weights, self._words[other])) for other in new)
            return nsmallest(NEAREST, [*found, *new], key=lambda other: (-likeness[other], other.key))

        found = ranked([], islice(self._words, NEAREST + 1))
        rarest_first = sorted(weights, key=weights.__getitem__, reverse=True)
        for index, word in enumerate(rarest_first):
            # Whoever is still unseen has none of the rarer words. The margin is for rounding.
            most = sum(map(weights.__getitem__, rarest_first[index:])) / math.sqrt(self._shortest)
            if len(found) == NEAREST and most * 1.000001 < likeness[found[-1]]:
                break
            found = ranked(found, self._holders[word])
        return found


def _likeness(weights: dict[str, float], words: set[str]) -> float:
    return sum(weights[word] for word in sorted(words & weights.keys())) / math.sqrt(len(words) or 1)


def _words(component: Component) -> set[str]:
    """Gives stems, and pairs of characters for a script without spaces. What it is not for is left out."""
    text = re.sub(r"(?:do not|don't|never) use\b.*?(?:\.\s|$)", "", description_of(component).lower(), flags=re.S)
    text = f"{component.name.lower()} {text}"
    stems = {re.sub(r"(?<=...)(?:ing|e[ds]?|s)$", "", word) for word in re.findall(r"[^\W_]{2,}", text)}
    return stems | set(re.findall(r"(?=([\u3040-\u9fff]{2}))", text))
