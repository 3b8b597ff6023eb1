"""The sections in which a skill hands work to an agent, and which parts of a brief their words hint at."""

import re
from collections.abc import Iterator

from msgspec import Struct

from harness.grade.sources.sections import sections
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component

_CUE = re.compile(r"spawn|sub-?agent|agent tool|delegat|dispatch|\bbrief|\bhand\b.{0,60} to\b")
_MARKERS = {
    "objective": re.compile(r"\b(?:objective|goal|task|purpose|ask (?:it|them) to|job)\b"),
    "output": re.compile(r"\b(?:output|return|report|format|produce|verdict|deliver)"),
    "sources": re.compile(r"\b(?:read|pass|provide|context|source|files?|paths?|tools?)\b"),
    "boundaries": re.compile(r"\b(?:do not|don't|never|only|must not|scope|limit|at most)\b"),
    "recheck": re.compile(r"\b(?:double.check|re-?check|verify|validate|second opinion)\b"),
}


class Brief(Struct, frozen=True):
    item: str
    path: str
    line: int
    heading: str
    agents: list[str]
    markers: dict[str, int]
    """Counts of words, which show where to look. They are no grade."""

    @property
    def lacks(self) -> list[str]:
        return [part for part, count in self.markers.items() if not count and part != "recheck"]


def briefs_of(graph: Graph, skill: Component) -> Iterator[Brief]:
    named = [(found, agent) for found, agent in (*graph.spawns(skill), *graph.mentions(skill)) if agent]
    for document in graph.documents(skill):
        lines = [(found.line, agent.name) for found, agent in named if found.document is document and not found.negated]
        for section in sections(document) if lines else ():
            last = section.line + section.own_text.count("\n")
            agents = sorted({name for line, name in lines if section.line <= line <= last})
            text = f"{section.title}{section.own_text}".lower()
            if agents and _CUE.search(text):
                markers = {part: len(pattern.findall(text)) for part, pattern in _MARKERS.items()}
                yield Brief(skill.key, document.path, section.line, section.title, agents, markers)
