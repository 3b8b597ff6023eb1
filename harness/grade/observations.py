"""The unscored notes of `audit --observations`: on agents, on briefs, and on what relies on Claude Code."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from pathlib import PurePosixPath

from msgspec import Struct

from harness.grade.items import description_of, findings_by_item, graded, jaccard, key_line
from harness.grade.specs import sections
from harness.lint.findings import Finding
from harness.prose.sentences import is_negated
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component
from harness.toolkit.references.files import imports
from harness.toolkit.tree import Document, join

FEATURES = (
    *("questions", "subagents", "skill-loading", "shell-lines", "arguments"),
    *("frontmatter", "instructions", "hooks", "settings", "tools"),
)
_PORTABLE_KEYS = {
    "skill": {"name", "description", "license", "compatibility", "metadata"},
    "agent": {"name", "description"},
}
_SKILL_VARIABLES = "SKILL_DIR|SESSION_ID|PLUGIN_ROOT|PLUGIN_DATA"
# Each match is named by its own text.
_WORDS = {
    "questions": ("AskUserQuestion",),
    "subagents": ("Agent tool", "Task tool", "subagent_type", r"Agent\(", r"\.claude/agent(?:s|-memory)"),
    "skill-loading": (f"CLAUDE_(?:{_SKILL_VARIABLES})", "skillOverrides", r"\.claude/(?:skills|commands)"),
    "shell-lines": (r"\.claude/scripts",),
    "instructions": (r"CLAUDE\.md", r"\.claude/(?!agent|skills|commands|scripts|hooks)[\w-]+(?=/)"),
    "hooks": (
        *("CLAUDE_PROJECT_DIR", r"\.claude/hooks", "hookSpecificOutput", "permissionDecision", "tool_input"),
        *("session_id", "hook_event_name", "P(?:re|ost)ToolUse", "SessionStart"),
    ),
    "settings": (f"CLAUDE_(?!{_SKILL_VARIABLES}|PROJECT_DIR)[A-Z_]+", r"\.claude/settings", "statusLine"),
    "tools": ("TodoWrite", r"Task(?:Create|Get|List|Update|Output|Stop)\b"),
}
_PATTERNS = [(feature, re.compile(pattern)) for feature, patterns in _WORDS.items() for pattern in patterns]
_IN_SKILLS = (
    ("shell-lines", "shell line", re.compile(r"!(?<!\S!)`[^`\n]+`|```!")),
    ("arguments", "$ARGUMENTS", re.compile(r"\$ARGUMENTS")),
    ("arguments", "$N", re.compile(r"\$\d(?![\d.,]?\d)")),
)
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
_STOP_WORDS = {
    *("about", "after", "agent", "also", "before", "from", "have", "into", "more", "only", "other", "should"),
    *("such", "than", "that", "their", "them", "then", "these", "they", "this", "used", "uses", "using", "what"),
    *("when", "where", "which", "will", "with", "within", "your"),
}
_KINDS = {
    **dict.fromkeys(("broken-frontmatter", "invalid-yaml", "missing-metadata"), "frontmatter"),
    "dead-preload": "preload-off",
}
"""The rules of `check` whose findings are notes on an agent, each with the kind of note."""

Hit = tuple[str, str, int]
"""The feature, the construct and the line."""


class Use(Struct, frozen=True):
    feature: str
    construct: str
    path: str
    lines: list[int]


def dependence_of(graph: Graph, components: list[Component], *, whole: bool) -> tuple[int, list[Use]]:
    """The number of files read, and what they use. `whole` adds the files that belong to no one component."""
    hits: dict[str, list[Hit]] = {}
    for component in components:
        hits |= {document.path: list(_in_text(document)) for document in graph.documents(component)}
        hits.setdefault(component.path, []).extend(_in_definition(component))
    for path in _shared_files(graph) if whole else ():
        document = graph.toolkit.tree.document(path)
        hits.setdefault(path, [*_in_text(document), *_in_shared_file(document)])
    uses = [
        Use(feature, construct, path, [line for *_, line in group])
        for path, found in hits.items()
        for (feature, construct), group in groupby(sorted(set(found)), lambda hit: hit[:2])
    ]
    return len(hits), uses


def _shared_files(graph: Graph) -> list[str]:
    toolkit, tree = graph.toolkit, graph.toolkit.tree
    projects = {component.project for component in toolkit.components if component.project}
    paths = {path for project in projects | {"."} for path in graph.project_files(project)}
    for home in {join(project, ".claude") for project in projects} | {plugin.root for plugin in toolkit.plugins}:
        paths.update(filter(tree.is_file, [join(home, "settings.json")]))
        folders = ("hooks", "rules", "docs") if home.endswith(".claude") else ("hooks",)
        paths.update(path for folder in folders for path in tree.files_under(join(home, folder)))
    return sorted(paths)


def _in_text(document: Document) -> Iterator[Hit]:
    for feature, pattern in _PATTERNS:
        yield from ((feature, match[0], document.line_at(match.start())) for match in pattern.finditer(document.text))


def _in_definition(component: Component) -> Iterator[Hit]:
    document, matter = component.document, component.document.frontmatter
    for key in matter.values.keys() - _PORTABLE_KEYS[component.kind]:
        yield "frontmatter", key, matter.line_of(key)
    if isinstance(matter.values.get("tools"), str):
        yield "frontmatter", "tools as a string", matter.line_of("tools")
    for feature, construct, pattern in _IN_SKILLS if component.kind == "skill" else ():
        yield from ((feature, construct, document.line_at(match.start())) for match in pattern.finditer(document.text))


def _in_shared_file(document: Document) -> Iterator[Hit]:
    if document.path.endswith("CLAUDE.md"):
        yield "instructions", "CLAUDE.md", 1
        yield from (("instructions", "@import", reference.line) for reference in imports(document))
    elif ".claude/rules/" in document.path:
        yield "instructions", "rule file", 1
    elif document.path.endswith("settings.json"):
        yield from (("settings", "permissions", document.line_at(at)) for at in document.find('"permissions"'))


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
