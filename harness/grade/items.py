"""The skills and agents that are graded: their descriptions, and what `check` finds in them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from pathlib import PurePosixPath

from harness.errors import HarnessError
from harness.lint.findings import Finding, Severity
from harness.toolkit.model import Component, Toolkit

COLLISION_LIKENESS = 0.18
MAX_COLLISIONS = 3
"""One is enough to cap a score, and to list them all would take the square of the number of skills."""
_WORD = re.compile(r"[^\W\d_]{3,}")
_EXCLUSION = re.compile(r"(?:\bnot|n['’]t|\bnever|\binstead)\b[^.!?\n]*|\buse \S+ instead", re.I)


class Unassessable(Exception):
    """One item can't be graded. The message gives the cause, and the other items go on."""


def graded(toolkit: Toolkit, names: Sequence[str] | None = None) -> list[Component]:
    chosen = [component for component in toolkit.select(names) if component.kind != "command"]
    if names and not chosen:
        raise HarnessError("only skills and agents are graded, and --skill names a command")
    return sorted(chosen, key=lambda component: (component.kind != "skill", component.key))


def findings_by_item(
    toolkit: Toolkit, names: Sequence[str] | None, rules: Set[str]
) -> defaultdict[Component, list[Finding]]:
    """The errors and warnings that these rules of `check` find in each item's files. A baseline hides none."""
    from harness.lint.catalogue import FAMILIES
    from harness.lint.engine import check_toolkit

    families = [family for family in FAMILIES if not rules.isdisjoint(family.names())]
    owners = {PurePosixPath(component.folder or component.path): component for component in graded(toolkit, names)}
    found = defaultdict[Component, list[Finding]](list)
    for finding in check_toolkit(toolkit, names, baseline=False, families=families).findings:
        if finding.rule in rules and finding.severity is not Severity.NOTICE:
            path = PurePosixPath(finding.path)
            for place in owners.keys() & {path, *path.parents}:
                found[owners[place]].append(finding)
    return found


def description_of(component: Component) -> str:
    """As the model gets it, on one line."""
    keys = ("description", "when_to_use") if component.kind == "skill" else ("description",)
    return " ".join(" ".join(str(component.frontmatter.get(key) or "") for key in keys).split())


def key_line(component: Component, key: str = "description") -> int:
    return component.document.frontmatter.line_of(key)


def body_of(component: Component) -> str:
    return component.document.text[component.document.frontmatter.end :]


def field_of(component: Component) -> object:
    """A key that is the same for all the items that the model chooses among."""
    return component.kind, component.plugin, component.project


def jaccard(one: Set[object], other: Set[object]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


class Collisions:
    """Finds descriptions that are alike, by an index of their word triples."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._triples = {c: _word_triples(c) for c in toolkit.components if c.model_invocable}
        self._holders = defaultdict[object, list[Component]](list)
        for component in sorted(self._triples, key=lambda each: len(self._triples[each])):
            for holders in self._holders_for(component):
                holders.append(component)

    def open_with(self, component: Component) -> list[tuple[Component, float]]:
        """Lists the alike items, closest first, with their likeness. One that excludes the other by name is none."""
        found = (
            (other, likeness)
            for other in self._candidates(component)
            if (likeness := jaccard(self._triples[component], self._triples[other])) >= COLLISION_LIKENESS
            and not (_excludes(component, other) or _excludes(other, component))
        )
        return sorted(islice(found, MAX_COLLISIONS), key=lambda collision: -collision[1])

    def _holders_for(self, component: Component) -> list[list[Component]]:
        """For each of its triples, the items of its field that have it too, the shortest description first."""
        field = field_of(component)
        return [self._holders[field, triple] for triple in sorted(self._triples.get(component, ()))]

    def _candidates(self, component: Component) -> Iterator[Component]:
        """Goes from its rarest triple to its commonest, so that words which all descriptions share cost nothing."""
        lists, seen = sorted(self._holders_for(component), key=len), {component}
        for done, holders in enumerate(lists):
            for other in holders:
                # One that is first met here has none of the `done` triples before.
                if (len(lists) - done) / (len(self._triples[other]) + done) < COLLISION_LIKENESS:
                    break
                if other not in seen:
                    seen.add(other)
                    yield other


def _word_triples(component: Component) -> frozenset[tuple[str, ...]]:
    words = _WORD.findall(description_of(component).lower())
    return frozenset(zip(words, words[1:], words[2:], strict=False))


def _excludes(component: Component, other: Component) -> bool:
    clauses = " ".join(_EXCLUSION.findall(description_of(component)))
    return bool(re.search(rf"(?<![\w-]){re.escape(other.name)}(?![\w-])", clauses, re.A))
