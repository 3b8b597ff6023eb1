"""What `audit --observations` adds. Nothing here is scored."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import PurePosixPath

from msgspec import Struct

from harness.grade.audit.dependence import Use, dependence_of
from harness.grade.items import description_of, findings_by_item, graded, jaccard, key_line
from harness.grade.specs import sections
from harness.lint.findings import Finding
from harness.prose.sentences import is_negated
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component
from harness.toolkit.tree import Document

_CUE = re.compile(r"spawn|sub-?agent|agent tool|delegat|dispatch|\bbrief|\bhand\b.{0,60} to\b")
_MARKERS = {
    "objective": re.compile(r"\b(?:objective|goal|task|purpose|ask (?:it|them) to|job)\b"),
    "output": re.compile(r"\b(?:output|return|report|format|produce|verdict|deliver)"),
    "sources": re.compile(r"\b(?:read|pass|provide|context|source|files?|paths?|tools?)\b"),
    "boundaries": re.compile(r"\b(?:do not|don't|never|only|must not|scope|limit|at most)\b"),
    "recheck": re.compile(r"\b(?:double.check|re-?check|verify|validate|second opinion)\b"),
}
OVERLAP = 0.12
_ASKS = re.compile(
    r"\b(?:askuserquestion|may i (?:write|create|edit|save|update|proceed|delete)|ask (?:the )?user|ask clarifying"
    r"|confirm with (?:the )?user|(?:wait for|get|ask for) (?:\w+ ){0,2}(?:approval|confirmation))",
    re.I,
)
_STOP_WORDS = frozenset(
    {
        *("about", "after", "agent", "also", "before", "from", "have", "into", "more", "only", "other", "should"),
        *("such", "than", "that", "their", "them", "then", "these", "they", "this", "used", "uses", "using", "what"),
        *("when", "where", "which", "will", "with", "within", "your"),
    }
)
_KINDS = {
    **dict.fromkeys(("broken-frontmatter", "invalid-yaml", "missing-metadata"), "frontmatter"),
    "dead-preload": "preload-off",
}
"""The rules of `check` whose findings are notes on an agent, each with the kind of note."""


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


class AgentNote(Struct, frozen=True):
    kind: str
    lines: list[int]
    text: str


class AgentNotes(Struct, frozen=True):
    item: str
    path: str
    settings: dict[str, str | None]
    notes: list[AgentNote]


class Overlap(Struct, frozen=True):
    items: tuple[str, str]
    likeness: float
    words: list[str]


def notes_on(agent: Component, findings: list[Finding]) -> AgentNotes:
    matter = agent.document.frontmatter
    settings = {key: matter.meant(key) for key in ("model", "effort", "maxTurns")}
    settings["tools"] = ", ".join(matter.names("tools")) or None
    notes = [*(AgentNote(_KINDS[found.rule], [found.line], found.message) for found in findings), *_own_notes(agent)]
    return AgentNotes(agent.key, agent.path, settings, notes)


def overlaps(agents: list[Component]) -> list[Overlap]:
    words = {a.key: set(re.findall("[a-z]{4,}", description_of(a).lower())) - _STOP_WORDS for a in agents}
    counts = Counter(word for found in words.values() for word in found)
    common = {word for word, count in counts.items() if count > max(2, len(agents) // 4)}
    distinctive = [(key, found - common) for key, found in words.items()]
    pairs = [
        Overlap((one, other), round(likeness, 3), sorted(first & second))
        for (one, first), (other, second) in combinations(distinctive, 2)
        if (likeness := jaccard(first, second)) >= OVERLAP
    ]
    return sorted(pairs, key=lambda pair: -pair.likeness)


def _own_notes(agent: Component) -> Iterator[AgentNote]:
    """Notes what is worth knowing and is no fault, so that `check` has no rule for it."""
    matter = agent.document.frontmatter
    if matter.meant("name") not in (None, PurePosixPath(agent.path).stem):
        yield AgentNote("frontmatter", [key_line(agent, "name")], "`name` isn't the file's name")
    tools = matter.names("tools")
    if any(tool.startswith(("Agent(", "Task(")) for tool in tools):
        yield AgentNote("agent-type-list", [key_line(agent, "tools")], "a subagent's list of agent types is ignored")
    for entry in matter.names("disallowedTools"):
        if "(" in entry:
            text = f"`{entry}` removes the whole tool"
            yield AgentNote("disallowed-specifier", [key_line(agent, "disallowedTools")], text)
    granted = [tool for tool in ("Read", "Write", "Edit") if tool not in tools]
    if matter.meant("memory") and tools and "*" not in tools and granted:
        yield AgentNote("memory-grants", [key_line(agent, "memory")], f"`memory` also grants {', '.join(granted)}")
    if lines := _asking_lines(agent.document):
        yield AgentNote("asks-user", lines, "an agent can't ask the user, so its questions belong in its report")


def _asking_lines(document: Document) -> list[int]:
    matches = document.matches(_ASKS, "ask", "may i", "confirm with", "wait for", "get ")
    offsets = (match.start() for match in matches if match.start() >= document.frontmatter.end)
    lines = {document.line_at(offset) for offset in offsets if not is_negated(document.text, offset)}
    return sorted(line for line in lines if not document.line_text(line).lstrip().startswith("|"))


class Observations(Struct, frozen=True):
    agents: list[AgentNotes]
    overlaps: list[Overlap]
    briefs: list[Brief]
    files_read: int
    compatibility: list[Use]


def observe(graph: Graph, names: Sequence[str] | None = None) -> Observations:
    components = graded(graph.toolkit, names)
    findings = findings_by_item(graph.toolkit, names, _KINDS.keys())
    keys = {component.key for component in components}
    return Observations(
        [notes_on(component, findings[component]) for component in components if component.kind == "agent"],
        [pair for pair in overlaps(graph.toolkit.agents) if keys.intersection(pair.items)],
        [brief for component in components if component.kind == "skill" for brief in briefs_of(graph, component)],
        *dependence_of(graph, components, whole=not names),
    )
