"""A tool's name is one slip away from a real one.

Names match exactly, and the others are dropped without a word. An agent then lacks the tool, a skill asks before it
uses it, and a tool that was to be taken away stays.

Before:

    tools: read, Gerp

After:

    tools: Read, Grep
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject, strange_tools

SEVERITY = Severity.WARNING

_EFFECTS = {"tools": "This agent lacks `{}`.", "allowed-tools": "`{}` isn't pre-approved."}


def check(subject: Subject) -> Iterator[Problem]:
    for tool in strange_tools(subject):
        if tool.meant:
            effect = _EFFECTS.get(tool.key, "`{}` isn't taken away.").format(tool.meant)
            message = f"There is no tool `{tool.name}`. {effect}"
            yield Problem(tool.component.path, tool.line, message, f"Did you mean `{tool.meant}`?", words=[tool.name])
