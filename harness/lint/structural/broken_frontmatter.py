"""Claude Code can't read the frontmatter, and says nothing about it.

A skill or command then runs without its settings, a project's agent is missing, and a plugin's agent loads with
every tool. The usual causes are text before the opening `---`, an unclosed quote, a value that goes on in an
unindented line, and a `---` inside a value, at which the loader stops.

Before:

    description: Reviews code. Examples:
    <example>...</example>

After:

    description: |
      Reviews code. Examples:
      <example>...</example>
"""

from harness.lint.frontmatter import quoting
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import Component

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for component in subject.components:
        matter = component.document.frontmatter
        if matter.lost:
            message = f"The frontmatter can't be read: {matter.lost.text}. {_consequence(component)}"
            if matter.ended_early:
                remedy = f"Remove the `---` in line {matter.ended_early.line}: the frontmatter ends there."
            elif matter.lost.key:
                remedy = f"Put the value of `{matter.lost.key}` in quotes."
            elif "`---`" in matter.lost.text:
                remedy = "Start the file with a line of `---`, and end the frontmatter with another."
            else:
                remedy = "Write a long value as a block: `key: |`, then the text in indented lines."
            edits = quoting(component.document, matter.lost.line, matter.lost.key)
            yield Problem(component.path, matter.lost.line, message, remedy, edits=edits, words=[matter.lost.key])
        elif matter.ended_early and (keys := matter.keys_lost()):
            message = f"The frontmatter ends at the `---` in this line, so it loses `{'`, `'.join(keys)}`."
            if component.kind == "agent" and "tools" in keys:
                message += " This agent loads with every tool."
            remedy = "Remove the `---`. Quotes don't protect it."
            yield Problem(component.path, matter.ended_early.line, message, remedy, words=["---"])


def _consequence(component: Component) -> str:
    if component.kind != "agent":
        return f"This {component.kind} loads without its description and settings."
    return "This agent loads with every tool." if component.plugin else "This agent doesn't load."
