"""Reads the keys and tool lists of frontmatter, and quotes its values, for the rules that share those jobs."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from harness.errors import nearest
from harness.lint.rule import Subject
from harness.prose.markdown import Span
from harness.toolkit.claude_code import AGENT_KEYS, RETIRED_TOOLS, SKILL_KEYS, TOOLS
from harness.toolkit.model import Component, Kind
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Document

_CUSTOMARY = frozenset({"class", "version", "author", "tags", "metadata", "license"})
_ON_AGENTS = {"allowedtools": "tools"}
_ON_SKILLS = {"tools": "allowed-tools"}
_TOOLS = Names(TOOLS)
_ALIASES = {"Task": "Agent"}


def known_keys(kind: Kind) -> frozenset[str]:
    return AGENT_KEYS if kind == "agent" else SKILL_KEYS


def ignored_keys(subject: Subject) -> Iterator[tuple[Component, str, str | None]]:
    """Each key that the runtime ignores, with the key that seems to be meant."""
    for component in subject.parsed:
        for key in component.frontmatter:
            if key not in known_keys(component.kind) and key not in _CUSTOMARY:
                meant = _meant(component.kind, key)
                yield component, key, None if meant in component.frontmatter else meant


def is_tool_list_of_skills(component: Component, key: str) -> bool:
    return component.kind == "agent" and _letters(key) == "allowedtools"


@cache
def _meant(kind: Kind, key: str) -> str | None:
    spellings = {_letters(known): known for known in (*known_keys(kind), "class")}
    spellings |= _ON_AGENTS if kind == "agent" else _ON_SKILLS
    letters = _letters(key)
    if letters in spellings:
        return spellings[letters]
    # `agents` and `models` are more often an author's own lists than slips.
    if letters.removesuffix("s") in ("agent", "model", "context", "name", "classe", "mode") or len(letters) > 40:
        return None
    close = nearest(letters, [known for known in spellings if abs(len(known) - len(letters)) <= 2], cutoff=0.86)
    swapped = next((known for known in spellings if known[0] == letters[:1] and sorted(known) == sorted(letters)), None)
    return spellings.get(close or swapped or "")


def _letters(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "").replace(" ", "")


class Grant(NamedTuple):
    written: str
    tool: str
    scope: str
    """What stands in its parentheses."""
    document: Document
    key: str

    @property
    def span(self) -> Span:
        first = self.document.offset_of(self.document.frontmatter.line_of(self.key))
        offset = self.document.text.find(self.written, first, self.document.frontmatter.end)
        return Span(offset, offset + len(self.written)) if offset >= 0 else Span(first, first)

    @property
    def line(self) -> int:
        return self.document.line_at(self.span.start)


def tool_keys(component: Component) -> tuple[str, str]:
    return ("tools", "disallowedTools") if component.kind == "agent" else ("allowed-tools", "disallowed-tools")


def grants(component: Component, key: str) -> Iterator[Grant]:
    document = component.document
    for written in document.frontmatter.names(key):
        tool, _, scope = written.strip("[]\"'").partition("(")
        yield Grant(written, _ALIASES.get(tool, tool), scope.removesuffix(")").strip(), document, key)


class StrangeTool(NamedTuple):
    component: Component
    key: str
    name: str
    meant: str | None
    """The tool of which it is a misspelling."""
    line: int


def strange_tools(subject: Subject) -> Iterator[StrangeTool]:
    for component in subject.parsed:
        for key in tool_keys(component):
            for name in dict.fromkeys(rule.partition("(")[0] for rule in component.document.frontmatter.names(key)):
                if name and name not in TOOLS and name != "*" and not name.startswith("mcp__"):
                    letters = name.replace("_", "").replace("-", "")
                    meant = None if name in RETIRED_TOOLS else _TOOLS.misspelt_as(letters)
                    yield StrangeTool(component, key, name, meant, component.document.frontmatter.line_of(key))


def quoting(document: Document, line: int, key: str) -> tuple[Span, ...]:
    """There is none for a value of several lines, or one whose meaning quotes may change."""
    entry = re.fullmatch(rf"{re.escape(key)}:[ \t]+(\S.*?)[ \t]*", document.line_text(line))
    following = (document.line_text(number) for number in range(line + 1, line + 20))
    goes_on = not re.match(r"[\w-]+:|---|#", next((text for text in following if text.strip()), ""))
    if not key or not entry or goes_on or "---" in entry[1] or not entry[1].isprintable():
        return ()
    value, start = entry[1], document.offset_of(line) + entry.start(1)
    if (
        value[0] in "|>"
        or (value[0] in "\"'" and value[-1] == value[0])
        or (value[0] == "[" and "tools" in key.lower())
    ):
        return ()
    if "'" not in value and ('"' in value or "\\" in value):
        return (Span(start, start + len(value), f"'{value}'"),)
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return (Span(start, start + len(value), f'"{escaped}"'),)
