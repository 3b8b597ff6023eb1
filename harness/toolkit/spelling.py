"""Finds the name that was meant."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

LONGEST = 80


class Names:
    """The names that exist, in any letter case. rapidfuzz is imported on use, as it is slow to load."""

    def __init__(self, names: Iterable[str]) -> None:
        self._given = names

    def nearest(self, word: str, cutoff: float = 0.7) -> str | None:
        from rapidfuzz import fuzz, process

        found = process.extractOne(
            word.lower()[:LONGEST], self._folded[::-1], scorer=fuzz.ratio, score_cutoff=cutoff * 100
        )
        return self._spellings[found[0]] if found else None

    def misspelt_as(self, word: str) -> str | None:
        """The name that differs from `word` by case, or by one letter added, dropped, changed or swapped."""
        folded = word.lower()[:LONGEST]
        if folded in self._spellings or len(folded) <= 3:
            return self._spellings.get(folded)
        return next((self._spellings[self._folded[index]] for index in _slips(folded, self._folded)), None)

    def only_slip(self, word: str) -> str | None:
        """The one name that `word` misspells, if there is no second. Another number is no slip."""
        close = [self._folded[index] for index in _slips(_without_separators(word), self._joined)]
        is_certain = len(close) == 1 and _digits(close[0]) == _digits(word) and len(word.partition(".")[0]) > 3
        is_same_type = is_certain and close[0].partition(".")[2] == word.lower().partition(".")[2]
        return self._spellings[close[0]] if is_same_type else None

    def only_spelling(self, word: str) -> str | None:
        """The one name that has the very letters of `word`, in another case or with other hyphens."""
        same = self._by_letters.get(_letters(word), [])
        return same[0] if len(same) == 1 else None

    def completion(self, start: str) -> str | None:
        """The first name that begins with `start`."""
        index = bisect_left(self._folded, start)
        return next((self._spellings[name] for name in self._folded[index : index + 1] if name.startswith(start)), None)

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
    def _folded(self) -> list[str]:
        return sorted(self._spellings)

    @cached_property
    def _joined(self) -> list[str]:
        return list(map(_without_separators, self._folded))


def _without_separators(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def _letters(name: str) -> str:
    """`_index` isn't `index`, and `1-2` isn't `12`."""
    return re.sub(r"(?<=[a-z])[-_](?=[a-z\d])|(?<=\d)[-_](?=[a-z])", "", name.lower())


def _digits(name: str) -> list[str]:
    return [character for character in name if character.isdigit()]


def _slips(word: str, names: list[str]) -> list[int]:
    """The indexes of the names that are within one letter of `word`: added, dropped, changed or swapped."""
    from rapidfuzz import distance, process

    return [index for _, _, index in process.extract_iter(word, names, scorer=distance.OSA.distance, score_cutoff=1)]
