"""A frontmatter key is nearly one that Claude Code knows, and is ignored.

Skills and commands join words with hyphens, but for `when_to_use`. Agents use camelCase.

Before:

    disable_model_invocation: true

After:

    disable-model-invocation: true
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject, ignored_keys, is_tool_list_of_skills

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Iterator[Problem]:
    for component, key, meant in ignored_keys(subject):
        if meant and not is_tool_list_of_skills(component, key):
            line = component.document.frontmatter.line_of(key)
            message = f"`{key}` is ignored on this {component.kind}."
            yield Problem(component.path, line, message, f"Did you mean `{meant}`?", words=[key])
