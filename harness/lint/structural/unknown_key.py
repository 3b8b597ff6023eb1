"""A frontmatter key isn't one that Claude Code is known to read.

It is harmless, and may be newer than this list. Each key is reported once, where it first stands.

Before:

    team: payments

After:

    metadata:
      team: payments
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject, ignored_keys, is_tool_list_of_skills
from harness.toolkit.model import Component

SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Iterator[Problem]:
    users: dict[tuple[str, str], list[Component]] = {}
    for component, key, meant in ignored_keys(subject):
        if not meant and not is_tool_list_of_skills(component, key):
            users.setdefault((component.kind, key), []).append(component)
    for (kind, key), (first, *others) in users.items():
        also = f" It is in {len(others) + 1} files." if others else ""
        line = first.document.frontmatter.line_of(key)
        message = f"`{key}` is not a known key of {kind}s.{also}"
        yield Problem(first.path, line, message, "Your own keys can go under `metadata`.", words=[key])
