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
from harness.lint.subject import Subject
from harness.lint.tool_lists import grants

SEVERITY = Severity.WARNING

_EFFECTS = {"tools": "gets all of", "disallowedTools": "loses all of"}


def check(subject: Subject) -> Iterator[Problem]:
    for agent in subject.agents:
        for key, effect in _EFFECTS.items():
            found = list(grants(agent, key)) if "(" in str(agent.frontmatter.get(key)) else []
            whole = {grant.tool for grant in found if not grant.scope.strip("*")}
            for tool in ("Bash", "Read", "Write", "Edit"):
                if tool not in whole and (grant := next((grant for grant in found if grant.tool == tool), None)):
                    message = f"The pattern in `{grant.written}` is dropped, so this agent {effect} {tool}."
                    remedy = f"Write `{tool}` if that is meant. To limit it, use a deny rule or a PreToolUse hook."
                    yield problem_at(agent.document, grant.span, message, remedy, cause=f"{key} {tool}")
