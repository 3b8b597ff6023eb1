"""A tool's name is one slip away from a real one.

Names match exactly, and the others are dropped without a word. An agent then lacks the tool, a skill asks before it
uses it, and a tool that was to be taken away stays.

Before:

    tools: read, Gerp

After:

    tools: Read, Grep
"""

from harness.lint.frontmatter import strange_tools
from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.WARNING

_EFFECTS = {"tools": "This agent lacks `{}`.", "allowed-tools": "`{}` isn't pre-approved."}


def check(subject: Subject) -> Problems:
    for tool in strange_tools(subject):
        if tool.meant:
            effect = _EFFECTS.get(tool.key, "`{}` isn't taken away.").format(tool.meant)
            message = f"There is no tool `{tool.name}`. {effect}"
            yield Problem(tool.component.path, tool.line, message, f"Did you mean `{tool.meant}`?", words=[tool.name])
