"""Sorts the tools that Claude Code doesn't have, for the rules that report them."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.subject import Subject
from harness.toolkit.claude_code import RETIRED_TOOLS, TOOLS
from harness.toolkit.model import Component
from harness.toolkit.spelling import Names

_TOOLS = Names(TOOLS)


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
        keys = ("tools", "disallowedTools") if component.kind == "agent" else ("allowed-tools", "disallowed-tools")
        for key in keys:
            for name in dict.fromkeys(rule.partition("(")[0] for rule in component.document.frontmatter.names(key)):
                if name and name not in TOOLS and name != "*" and not name.startswith("mcp__"):
                    letters = name.replace("_", "").replace("-", "")
                    meant = None if name in RETIRED_TOOLS else _TOOLS.misspelt_as(letters)
                    yield StrangeTool(component, key, name, meant)
