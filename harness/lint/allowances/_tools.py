"""The tools that an agent really gets, and those that a skill pre-approves."""

from collections.abc import Iterator

from harness.lint.tool_lists import Grant, grants
from harness.toolkit.claude_code import SHELL_TOOLS as SHELL_TOOLS
from harness.toolkit.model import Component

WRITING_TOOLS = ("Write", "Edit", "NotebookEdit")


def pre_approvals(component: Component) -> Iterator[Grant]:
    if component.kind != "agent":
        denied = {(grant.tool, grant.scope) for grant in grants(component, "disallowed-tools")}
        for grant in grants(component, "allowed-tools"):
            if denied.isdisjoint({(grant.tool, ""), (grant.tool, grant.scope)}):
                yield grant


def has_tool(agent: Component, tool: str) -> bool:
    return source_of(agent, tool) is not None


def source_of(agent: Component, tool: str) -> str | None:
    """Why the agent has the tool, if it does."""
    if any(grant.tool == tool for grant in grants(agent, "disallowedTools")):
        return None
    listed = {grant.tool for grant in grants(agent, "tools")}
    if agent.frontmatter.get("tools") is None or "*" in listed:
        return "it has no list of `tools`, and so gets them all"
    if tool in listed:
        return f"its `tools` has {tool}"
    has_memory = agent.frontmatter.get("memory") in ("user", "project", "local")
    return "`memory` adds Write and Edit to its tools" if has_memory and tool in ("Write", "Edit") else None
