"""A setting is valid, and has no effect where it stands.

A plugin's agent can't set `permissionMode`, `hooks` or `mcpServers`. A skill's `agent` and `background` count only
with `context: fork`; these are a notice, as many toolkits use `agent` as a label.

Before:

    agent: auditor

After:

    context: fork
    agent: auditor
"""

from harness.lint.rule import Problems, Severity, Subject, problem_at_key

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        values = component.frontmatter
        if component.kind == "agent" and component.plugin:
            for key in filter(values.get, ("permissionMode", "hooks", "mcpServers")):
                remedy = "Remove it, or ship this agent in `.claude/agents/`."
                yield problem_at_key(component, key, f"`{key}` is ignored on a plugin's agent.", remedy)
        elif component.kind != "agent" and values.get("context") != "fork":
            for key in filter(values.get, ("agent", "background")):
                message = f"`{key}` has no effect: this {component.kind} runs in the main conversation."
                remedy = "Add `context: fork`, or remove it."
                yield problem_at_key(component, key, message, remedy, Severity.NOTICE)
