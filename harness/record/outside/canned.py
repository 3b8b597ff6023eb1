"""Picks a stand-in's answer."""

import json
import re
from collections import Counter
from typing import TypeVar

from harness.evidence.canary import CANARY, PLACEHOLDER
from harness.spec.surroundings import Canned, when_fits

C = TypeVar("C", bound=Canned)


def listed(answers: C | tuple[C, ...]) -> tuple[C, ...]:
    return answers if isinstance(answers, tuple) else (answers,)


def as_text(value: object) -> str:
    """What a case wrote as an answer, as the run gets it."""
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).replace(PLACEHOLDER, CANARY)


def pattern_for(text: str) -> str:
    """A `when` that fits this text, and is easy to read."""
    return re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)


class Picker:
    """Counts the uses of one run."""

    def __init__(self) -> None:
        self._uses: Counter[tuple[str, int]] = Counter()

    def pick(self, name: str, answers: C | tuple[C, ...], asked: str) -> C | None:
        """The first of `name`'s answers that fits what was asked, and isn't used up."""
        for number, answer in enumerate(listed(answers)):
            if self._uses[name, number] != answer.times and when_fits(answer.when, asked.replace(CANARY, PLACEHOLDER)):
                self._uses[name, number] += 1
                return answer
        return None
