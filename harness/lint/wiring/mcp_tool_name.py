"""A plugin names a tool of its own MCP server by a name that the tool doesn't have.

Such a tool is called `mcp__plugin_<plugin>_<server>__<tool>`. Under any other name, an agent doesn't get the tool, a
skill doesn't pre-approve it, and a hook doesn't fire for it. Servers that the plugin doesn't bring are passed over.

Before, in an agent of the plugin `kit`:

    tools: Read, mcp__notes__search

After:

    tools: Read, mcp__plugin_kit_notes__search
"""

import re

from harness.lint.frontmatter import tool_keys
from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.model import Plugin
from harness.toolkit.wiring import Declared, frontmatter_of, tool_prefix

SEVERITY = Severity.WARNING
LAYER = 2

_SERVER = regex(r"\bmcp__[\w-]+?(?=__|[\s,|\"'\]]|$)", re.A)


def check(subject: Subject) -> Problems:
    own: dict[Plugin | None, dict[str, str]] = {}
    for server, scope in subject.wiring.servers:
        if scope.plugin:
            own.setdefault(scope.plugin, {})[tool_prefix(server.name)] = tool_prefix(server.name, scope.plugin)
    for component in subject.parsed:
        if component.plugin in own:
            for key in tool_keys(component):
                yield from _misnamed(frontmatter_of(component.document)[key], own[component.plugin])
    for hook in subject.wiring.hooks:
        if prefixes := own.get(hook.scope.plugin):
            siblings = str(hook.matcher.parent and hook.matcher.parent.parent and hook.matcher.parent.parent.value)
            for value in (hook.matcher, hook.handler["if"]):
                yield from _misnamed(value, prefixes, siblings)


def _misnamed(value: Declared, prefixes: dict[str, str], siblings: str = "") -> Problems:
    """One that is listed under both names serves users who bring the server themselves."""
    if "mcp__" not in str(value.value):
        return
    for match in _SERVER.finditer(value.document.text, value.span.start, value.span.end):
        right = prefixes.get(match[0])
        if right and right not in f"{value.value}{siblings}":
            message = f"`{match[0]}` lacks its plugin's prefix, so it names no tool of the plugin's server."
            yield problem_at(value.document, Span(*match.span()), message, f"Write `{right}`.", write=right)
