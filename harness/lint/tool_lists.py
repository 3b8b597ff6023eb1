"""Reads the lists of tools in frontmatter, for the rules that report on them."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.subject import Subject
from harness.toolkit.claude_code import RETIRED_TOOLS, TOOLS
from harness.toolkit.markdown import Span
from harness.toolkit.model import Component
from harness.toolkit.spelling import Names

_TOOLS = Names(TOOLS)
_ALIASES = {"Task": "Agent"}


class Grant(NamedTuple):
    written: str
    tool: str
    scope: str
    """What stands in its parentheses."""
    line: int
    span: Span


def tool_keys(component: Component) -> tuple[str, str]:
    return ("tools", "disallowedTools") if component.kind == "agent" else ("allowed-tools", "disallowed-tools")


def grants(component: Component, key: str) -> Iterator[Grant]:
    document = component.document
    for written in document.frontmatter.names(key):
        tool, _, scope = written.strip("[]\"'").partition("(")
        first = document.offset_of(document.frontmatter.line_of(key))
        offset = document.text.find(written, first, document.frontmatter.end)
        span = Span(offset, offset + len(written)) if offset >= 0 else Span(first, first)
        yield Grant(
            written, _ALIASES.get(tool, tool), scope.removesuffix(")").strip(), document.line_at(span.start), span
        )


class StrangeTool(NamedTuple):
    component: Component
    key: str
    name: str
    meant: str | None
    """The tool of which it is a misspelling."""

    @property
    def line(self) -> int:
        return self.component.document.frontmatter.line_of(self.key)


def strange_tools(subject: Subject) -> Iterator[StrangeTool]:
    for component in subject.parsed:
        for key in tool_keys(component):
            for name in dict.fromkeys(rule.partition("(")[0] for rule in component.document.frontmatter.names(key)):
                if name and name not in TOOLS and name != "*" and not name.startswith("mcp__"):
                    letters = name.replace("_", "").replace("-", "")
                    meant = None if name in RETIRED_TOOLS else _TOOLS.misspelt_as(letters)
                    yield StrangeTool(component, key, name, meant)
