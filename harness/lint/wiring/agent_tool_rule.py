"""An agent's `tools` or `disallowedTools` has a pattern such as `Bash(git log *)`.

These lists take whole tools, and the pattern is dropped. Under `tools`, the agent gets the whole shell. Under
`disallowedTools`, it loses the whole shell. To limit commands, use the permission rules of settings, or a hook.

Before:

    tools: Read, Bash(git log *)

After:

    tools: Read, Bash
"""

from harness.lint.frontmatter import grants
from harness.lint.rule import Problems, Severity, Subject, problem_at

SEVERITY = Severity.WARNING

_EFFECTS = {"tools": "gets all of", "disallowedTools": "loses all of"}


def check(subject: Subject) -> Problems:
    for agent in subject.agents:
        for key, effect in _EFFECTS.items():
            shells = [grant for grant in grants(agent, key) if grant.tool == "Bash"]
            if shells and all(grant.scope.strip("*") for grant in shells):
                message = f"The pattern in `{shells[0].written}` is dropped, so this agent {effect} Bash."
                remedy = "Write `Bash` if that is meant. To limit it, use a deny rule or a PreToolUse hook."
                yield problem_at(agent.document, shells[0].span, message, remedy, cause=key)
