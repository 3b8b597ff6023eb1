"""An agent lists its tools under `allowed-tools`, which is a key of skills.

Claude Code ignores it there, and an agent without `tools` gets every tool.

Before:

    allowed-tools: Read, Grep

After:

    tools: Read, Grep
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject, ignored_keys, is_tool_list_of_skills

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Iterator[Problem]:
    for agent, key, _ in ignored_keys(subject):
        if is_tool_list_of_skills(agent, key):
            has_tools = "tools" in agent.frontmatter
            effect = "Only `tools` limits this agent." if has_tools else "This agent loads with every tool."
            remedy = "Remove the key." if has_tools else "Rename the key to `tools`."
            line = agent.document.frontmatter.line_of(key)
            yield Problem(agent.path, line, f"`{key}` is ignored on an agent. {effect}", remedy, words=[key])
