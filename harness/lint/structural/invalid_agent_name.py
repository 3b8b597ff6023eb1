"""An agent's `name` holds a colon or starts with a hyphen, so Claude Code skips the file.

The colon is kept for a plugin's prefix, which the runtime adds by itself.

Before:

    name: acme:auditor

After:

    name: auditor
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for agent in subject.agents:
        if not agent.plugin and (":" in agent.name or agent.name.startswith("-")):
            line, better = agent.document.frontmatter.line_of("name"), agent.name.replace(":", "-").strip("-")
            message = f"An agent named `{agent.name}` doesn't load."
            yield Problem(agent.path, line, message, f"Write `name: {better}`.", words=[agent.name])
