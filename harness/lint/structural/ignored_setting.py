"""A setting is valid, and has no effect where it stands.

A plugin's agent can't set `permissionMode`, `hooks` or `mcpServers`. A skill's `agent` and `background` count only
with `context: fork`; these are a notice, as many toolkits use `agent` as a label.

Before:

    agent: auditor

After:

    context: fork
    agent: auditor
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Iterator[Problem]:
    for component in subject.parsed:
        values, line_of = component.frontmatter, component.document.frontmatter.line_of
        if component.kind == "agent" and component.plugin:
            for key in filter(values.get, ("permissionMode", "hooks", "mcpServers")):
                remedy = "Remove it, or ship this agent in `.claude/agents/`."
                message = f"`{key}` is ignored on a plugin's agent."
                yield Problem(component.path, line_of(key), message, remedy, words=[key])
        elif component.kind != "agent" and values.get("context") != "fork":
            for key in filter(values.get, ("agent", "background")):
                message = f"`{key}` has no effect: this {component.kind} runs in the main conversation."
                remedy = "Add `context: fork`, or remove it."
                yield Problem(component.path, line_of(key), message, remedy, Severity.NOTICE, words=[key])
