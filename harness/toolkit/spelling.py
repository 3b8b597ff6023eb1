"""Finds the name that was meant."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from harness.errors import nearest

NEIGHBOURS = 6
LONGEST = 80


class Names:
    """A slip leaves one end of a name intact, so only the names that sort next to either end are compared."""

    def __init__(self, names: Iterable[str]) -> None:
        self._given = names
        self._answers: dict[tuple[str, float], str | None] = {}

    def nearest(self, word: str, cutoff: float = 0.7) -> str | None:
        if (word, cutoff) not in self._answers:
            folded = word.lower()[:LONGEST]
            self._answers[word, cutoff] = self._spellings.get(nearest(folded, self._near(folded), cutoff) or "")
        return self._answers[word, cutoff]

    def misspelt_as(self, word: str) -> str | None:
        """The name that differs from `word` by case, or by one letter added, dropped, changed or swapped."""
        folded = word.lower()[:LONGEST]
        slips = (name for name in sorted(self._near(folded)) if len(folded) > 3 and _is_slip(folded, name))
        return self._spellings.get(folded) or self._spellings.get(next(slips, ""))

    def only_slip(self, word: str) -> str | None:
        """The one name that `word` misspells, if there is no second. Another number is no slip."""
        plain = _without_separators(word)
        close = [name for name in self._near(word.lower()[:LONGEST]) if _is_slip(plain, _without_separators(name))]
        is_certain = len(close) == 1 and _digits(close[0]) == _digits(word) and len(word.partition(".")[0]) > 3
        is_same_type = is_certain and close[0].partition(".")[2] == word.lower().partition(".")[2]
        return self._spellings[close[0]] if is_same_type else None

    def only_spelling(self, word: str) -> str | None:
        """The one name that has the very letters of `word`, in another case or with other hyphens."""
        same = self._by_letters.get(_letters(word), [])
        return same[0] if len(same) == 1 else None

    def completion(self, start: str) -> str | None:
        """The first name that begins with `start`."""
        return next((self._spellings[name] for name in _around(self._orders[0], start) if name.startswith(start)), None)

    def _near(self, folded: str) -> set[str]:
        forwards, backwards = self._orders
        return {*_around(forwards, folded), *(name[::-1] for name in _around(backwards, folded[::-1]))}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower()[:LONGEST]: name for name in sorted(self._given) if name}

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._given:
            names.setdefault(_letters(name), []).append(name)
        return names

    @cached_property
    def _orders(self) -> tuple[list[str], list[str]]:
        return sorted(self._spellings), sorted(name[::-1] for name in self._spellings)


def _around(ordered: list[str], word: str) -> list[str]:
    index = bisect_left(ordered, word)
    return ordered[max(index - NEIGHBOURS, 0) : index + NEIGHBOURS]


def _without_separators(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def _letters(name: str) -> str:
    """`_index` isn't `index`, and `1-2` isn't `12`."""
    return re.sub(r"(?<=[a-z])[-_](?=[a-z\d])|(?<=\d)[-_](?=[a-z])", "", name.lower())


def _digits(name: str) -> list[str]:
    return [character for character in name if character.isdigit()]


def _is_slip(one: str, other: str) -> bool:
    if abs(len(one) - len(other)) > 1:
        return False
    same = next((index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(other))
    one, other = one[same:], other[same:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:] or not one
