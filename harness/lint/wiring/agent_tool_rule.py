"""An agent's `tools` or `disallowedTools` has a pattern such as `Bash(git log *)`.

These lists take whole tools, and the pattern is dropped. Under `tools`, the agent gets the whole shell. Under
`disallowedTools`, it loses the whole shell. To limit commands, use the permission rules of settings, or a hook.

Before:

    tools: Read, Bash(git log *)

After:

    tools: Read, Bash
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity, problem_at
from harness.lint.subject import Subject, grants

SEVERITY = Severity.WARNING

_EFFECTS = {"tools": "gets all of", "disallowedTools": "loses all of"}


def check(subject: Subject) -> Iterator[Problem]:
    for agent in subject.agents:
        for key, effect in _EFFECTS.items():
            found = list(grants(agent, key)) if "(" in str(agent.frontmatter.get(key)) else []
            shells = [grant for grant in found if grant.tool == "Bash"]
            if shells and all(grant.scope.strip("*") for grant in shells):
                message = f"The pattern in `{shells[0].written}` is dropped, so this agent {effect} Bash."
                remedy = "Write `Bash` if that is meant. To limit it, use a deny rule or a PreToolUse hook."
                yield problem_at(agent.document, shells[0].span, message, remedy, cause=key)
