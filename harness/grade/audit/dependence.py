"""Where a toolkit relies on something that only Claude Code provides. None of it is a defect."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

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
    return len(hits), [use for path, found in hits.items() for use in _grouped(path, found)]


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


def _grouped(path: str, hits: Iterable[Hit]) -> list[Use]:
    lines: dict[tuple[str, str], set[int]] = {}
    for feature, construct, line in sorted(hits):
        lines.setdefault((feature, construct), set()).add(line)
    return [Use(feature, construct, path, sorted(found)) for (feature, construct), found in lines.items()]
