"""A frontmatter key isn't one that Claude Code is known to read.

It is harmless, and may be newer than this list. Each key is reported once, where it first stands.

Before:

    team: payments

After:

    metadata:
      team: payments
"""

from harness.lint.frontmatter import ignored_keys, is_tool_list_of_skills
from harness.lint.rule import Problems, Severity, Subject, problem_at_key
from harness.toolkit.model import Component

SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Problems:
    users: dict[tuple[str, str], list[Component]] = {}
    for component, key, meant in ignored_keys(subject):
        if not meant and not is_tool_list_of_skills(component, key):
            users.setdefault((component.kind, key), []).append(component)
    for (kind, key), (first, *others) in users.items():
        also = f" It is in {len(others) + 1} files." if others else ""
        message = f"`{key}` is not a known key of {kind}s.{also}"
        yield problem_at_key(first, key, message, "Your own keys can go under `metadata`.")
