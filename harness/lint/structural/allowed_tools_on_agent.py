"""An agent lists its tools under `allowed-tools`, which is a key of skills.

Claude Code ignores it there, and an agent without `tools` gets every tool.

Before:

    allowed-tools: Read, Grep

After:

    tools: Read, Grep
"""

from harness.lint.frontmatter import ignored_keys, is_tool_list_of_skills
from harness.lint.rule import Problems, Severity, Subject, problem_at_key

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for agent, key, _ in ignored_keys(subject):
        if is_tool_list_of_skills(agent, key):
            has_tools = "tools" in agent.frontmatter
            effect = "Only `tools` limits this agent." if has_tools else "This agent loads with every tool."
            remedy = "Remove the key." if has_tools else "Rename the key to `tools`."
            yield problem_at_key(agent, key, f"`{key}` is ignored on an agent. {effect}", remedy)
