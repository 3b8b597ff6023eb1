"""A frontmatter key is nearly one that Claude Code knows, and is ignored.

Skills and commands join words with hyphens, but for `when_to_use`. Agents use camelCase.

Before:

    disable_model_invocation: true

After:

    disable-model-invocation: true
"""

from harness.lint.frontmatter import ignored_keys, is_tool_list_of_skills
from harness.lint.rule import Problems, Severity, Subject, problem_at_key

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for component, key, meant in ignored_keys(subject):
        if meant and not is_tool_list_of_skills(component, key):
            message = f"`{key}` is ignored on this {component.kind}."
            yield problem_at_key(component, key, message, f"Did you mean `{meant}`?")
