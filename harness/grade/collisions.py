"""Descriptions that are so alike that a request could go to either."""

import re
from collections.abc import Set
from functools import cache
from typing import NamedTuple

from harness.grade.items import description_of, field_of, is_offered
from harness.toolkit.model import Component, Toolkit

THRESHOLD = 0.18
_WORD = re.compile(r"[^\W\d_]{3,}")
_EXCLUSION = re.compile(r"(?:\bnot|n['’]t|\bnever|\binstead)\b[^.!?\n]*|\buse \S+ instead", re.I)


class Collision(NamedTuple):
    other: Component
    likeness: float


def jaccard(one: Set[object], other: Set[object]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


class Collisions:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._triples = cache(_word_triples)

    def open_with(self, component: Component) -> list[Collision]:
        """Those in which neither description excludes the other by name, the closest first."""
        rivals = field_of(self._toolkit, component) if is_offered(component) else []
        own = self._triples(component)
        found = [
            Collision(other, likeness)
            for other in rivals
            if other is not component
            and (likeness := jaccard(own, self._triples(other))) >= THRESHOLD
            and not (_excludes(component, other) or _excludes(other, component))
        ]
        return sorted(found, key=lambda collision: -collision.likeness)


def _word_triples(component: Component) -> frozenset[tuple[str, ...]]:
    words = _WORD.findall(description_of(component).lower())
    return frozenset(zip(words, words[1:], words[2:], strict=False))


def _excludes(component: Component, other: Component) -> bool:
    clauses = " ".join(_EXCLUSION.findall(description_of(component)))
    return bool(re.search(rf"(?<![\w-]){re.escape(other.name)}(?![\w-])", clauses, re.A))
