"""A tool isn't one that Claude Code is known to have.

It may be newer than this list, or retired. A name that the runtime doesn't know is dropped, and an agent that is left
with no tool fails to start. Each name is reported once, where it first stands.

Before:

    tools: Read, MultiEdit, search_issues

After:

    tools: Read, Edit, mcp__tracker__search_issues
"""

from harness.lint.frontmatter import StrangeTool, strange_tools
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import RETIRED_TOOLS

SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Problems:
    uses: dict[str, list[StrangeTool]] = {}
    for tool in strange_tools(subject):
        if not tool.meant:
            uses.setdefault(tool.name, []).append(tool)
    for name, (first, *others) in uses.items():
        if name in RETIRED_TOOLS:
            message, remedy = f"The tool `{name}` is retired.", f"`{RETIRED_TOOLS[name]}` does its work now."
        else:
            message, remedy = f"`{name}` is not a known tool.", "An MCP server's tool is `mcp__<server>__<tool>`."
        also = f" It is listed {len(others) + 1} times." if others else ""
        yield Problem(first.component.path, first.line, message + also, remedy, words=[name])
