"""The skills and agents that are graded, and their descriptions."""

import re
from collections.abc import Sequence, Set
from functools import cache
from typing import NamedTuple

from harness.errors import HarnessError
from harness.toolkit.loading import siblings
from harness.toolkit.model import Component, Toolkit


class Unassessable(Exception):
    """One item can't be graded. The message gives the cause, and the other items go on."""


def graded(toolkit: Toolkit, names: Sequence[str] | None = None) -> list[Component]:
    chosen = [component for component in toolkit.select(names) if component.kind != "command"]
    if names and not chosen:
        raise HarnessError("only skills and agents are graded, and --skill names a command")
    return sorted(chosen, key=lambda component: (component.kind != "skill", component.key))


def description_of(component: Component) -> str:
    """As the model gets it, on one line."""
    keys = ("description", "when_to_use") if component.kind == "skill" else ("description",)
    return " ".join(" ".join(str(component.frontmatter.get(key) or "") for key in keys).split())


def key_line(component: Component, key: str = "description") -> int:
    return component.document.frontmatter.line_of(key)


def body_of(component: Component) -> str:
    return component.document.text[component.document.frontmatter.end :]


def is_offered(component: Component) -> bool:
    """Whether the model can choose it by itself."""
    return component.model_invocable


def field_of(toolkit: Toolkit, component: Component) -> list[Component]:
    """All that the model chooses among when it might choose this one."""
    return [other for other in siblings(toolkit, component) if other.kind == component.kind and is_offered(other)]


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
