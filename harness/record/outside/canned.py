"""Picks a stand-in's answer."""

import re
from collections import Counter
from typing import TypeVar

from harness.spec.surroundings import Canned

C = TypeVar("C", bound=Canned)


def listed(answers: C | tuple[C, ...]) -> tuple[C, ...]:
    return answers if isinstance(answers, tuple) else (answers,)


class Picker:
    """Counts the uses of one run."""

    def __init__(self) -> None:
        self._uses: Counter[tuple[str, int]] = Counter()

    def pick(self, name: str, answers: C | tuple[C, ...], asked: str) -> C | None:
        """The first of `name`'s answers that fits what was asked, and isn't used up."""
        for number, answer in enumerate(listed(answers)):
            if self._uses[name, number] != answer.times and re.search(answer.when or "", asked, re.IGNORECASE):
                self._uses[name, number] += 1
                return answer
        return None
