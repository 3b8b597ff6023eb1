"""The agents that a component really starts, as opposed to those that it only names."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.lint.allowances._held import source_of
from harness.lint.rule import Subject
from harness.prose.instructions import Place, block_is_meant
from harness.prose.markdown import covering
from harness.toolkit.claude_code import GENERAL_PURPOSE, built_in_agent
from harness.toolkit.model import Component
from harness.toolkit.references import Certainty, Reference, Relation
from harness.toolkit.references.spawns import in_context
from harness.toolkit.tree import Document

MAX_NESTING = 3
"""The levels of agents that Claude Code starts by default."""

_BY_CERTAINTY = ("fork", "explicit", "prose", "unnamed")
_STARTING = r"spawn|launch|dispatch|delegate|invoke|fan out|kick off|spin up"
_USING = r"use|run|call|ask|have|start|send|hand|pass|give|consult|let|get"
_BEFORE_NAME = re.compile(
    rf"\b(?:(?P<sure>{_STARTING})|{_USING})\b(?:(?:\s+[\w-]+){{0,4}}\s+to)?(?:\s+(?:the|an?|one|two|three|both|\d+))?"
    r"(?:\s+(?:sub-?)?agents?)?:?\s+(?:[`*]+[\w:-]+[`*]+(?:,|,? and)\s+)*(?P<marks>[`*@]*)(?:[\w-]+:)?$",
    re.I,
)
_UNNAMED = re.compile(
    rf"\b(?:(?:{_STARTING})(?:\s+[\w*-]+){{0,5}}?|(?:use|start|run|have|send)\s+"
    r"(?:an?|one|two|three|four|five|\d+|several|multiple|parallel|separate)(?:\s+[\w*-]+){0,2}?|use(?=\s+sub))"
    r"\s+\**(?:sub-?)?agents?\b(?!['’-])|\b(?:use|call)\s+the\s+[`*]*(?-i:Task|Agent)[`*]*\s+tool",
    re.I,
)
_SOMEONE_ELSE_SPAWNS = re.compile(
    r"(?<!this skill)(?<!this command)(?<!this agent)(?<!\bit)(?<!\band)(?<!\bthen)(?<=[\w`]) spawns\b", re.I
)


class NamedSpawn(NamedTuple):
    name: str
    agent: Component | None
    document: Document
    offset: int
    how: str
    """One of `_BY_CERTAINTY`."""

    @property
    def line(self) -> int:
        return self.document.line_at(self.offset)


@lru_cache(maxsize=1024)  # several rules ask, and for each skill that reaches an agent
def spawns_of(subject: Subject, component: Component) -> list[NamedSpawn]:
    """The surest come first."""
    texts = subject.texts_of(component)
    named: dict[tuple[str, str, int], NamedSpawn] = {}
    for reference, agent in (*subject.graph.spawns(component), *subject.graph.mentions(component)):
        name = agent.name if agent else built_in_agent(reference.target) or reference.target
        if reference.document in texts and (how := _how(reference, agent, component)):
            spawn = NamedSpawn(name, agent, reference.document, reference.offset, how)
            named.setdefault((name, spawn.document.path, reference.line), spawn)
    unnamed = [spawn for document in texts for spawn in _unnamed(document, list(named.values()))]
    return sorted([*named.values(), *unnamed], key=lambda spawn: _BY_CERTAINTY.index(spawn.how))


def _how(reference: Reference, agent: Component | None, component: Component) -> str | None:
    document, offset = reference.document, reference.offset
    if reference.relation is Relation.FORK:
        return "fork" if component.frontmatter.get("context") == "fork" else None
    is_known = agent or built_in_agent(reference.target)
    if not is_known and (reference.relation is Relation.MENTION or in_context(reference) is Certainty.POSSIBLE):
        return None
    if block := covering(document.structure.code_blocks, offset):
        is_call = reference.relation is Relation.SPAWN and not reference.negated
        return "explicit" if is_call and block_is_meant(document, block) else None
    span = covering(document.structure.code_spans, offset)
    verb = _BEFORE_NAME.search(document.text, max(offset - 160, 0), offset)
    is_order = verb and Place(document, verb.start()).opens_clause()
    if not (is_order or reference.relation is Relation.SPAWN) or reference.negated:
        return None
    place = Place(document, span.start if span else offset)
    if not place.is_meant() or _SOMEONE_ELSE_SPAWNS.search(place.before):
        return None
    if reference.verbatim or (verb and is_order and (verb["sure"] or reference.relation is Relation.SPAWN)):
        return "explicit"
    has_noun = re.match(r"[`*]*\s+(?:sub-?)?agent", document.text[offset + len(reference.target) :][:20])
    return "prose" if reference.relation is Relation.SPAWN or (verb and (verb["marks"] or has_noun)) else None


def _unnamed(document: Document, named: list[NamedSpawn]) -> Iterator[NamedSpawn]:
    offsets = sorted(spawn.offset for spawn in named if spawn.document is document)
    for match in _UNNAMED.finditer(document.text, document.frontmatter.end):
        place = Place(document, match.start())
        end = place.end + (400 if place.after.rstrip("* ").endswith(":") else 0)
        has_name = bisect_left(offsets, place.start) < bisect_left(offsets, end)
        if not has_name and not document.in_code(match.start()) and place.opens_clause() and place.is_meant():
            yield NamedSpawn(GENERAL_PURPOSE, None, document, match.start(), "unnamed")


def reached(subject: Subject, component: Component) -> Iterator[tuple[NamedSpawn, NamedSpawn]]:
    """Each agent that runs under a component, once: the component's own spawn that leads to it, and its spawn."""
    seen: set[object] = {component}
    pending = [(spawn, spawn, 1) for spawn in spawns_of(subject, component)]
    for first, spawn, depth in pending:
        if (key := spawn.agent or spawn.name) not in seen:
            seen.add(key)
            yield first, spawn
            if spawn.agent and depth < MAX_NESTING and source_of(spawn.agent, "Agent"):
                inners = spawns_of(subject, spawn.agent)
                pending += [(first, inner, depth + 1) for inner in inners if inner.how == "explicit"]
