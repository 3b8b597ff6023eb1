"""An agent's `name` differs from its file's.

Claude Code goes by the `name`, so a reader who goes by the file calls an agent that doesn't exist. The name of its
plugin may stand in front. To require a match, set this rule to `error` under `rules`.

Before, in agents/auditor.md:

    name: inspector

After:

    name: auditor
"""

from posixpath import basename

from harness.lint.rule import Problems, Severity, Subject, problem_at_key

SEVERITY = Severity.NOTICE
GROUPED = True


def check(subject: Subject) -> Problems:
    for agent in subject.agents:
        if ":" in agent.name or len(subject.toolkit.called("agent", agent.qualified_name)) > 1:
            continue  # `invalid-agent-name` or `duplicate-name` has it
        stem = basename(agent.path).partition(".")[0]
        if agent.name not in (stem, *(f"{plugin.name}-{stem}" for plugin in agent.plugins)):
            message = f"This agent is named `{agent.name}`, but its file is `{basename(agent.path)}`."
            yield problem_at_key(agent, "name", message, f"Write `name: {stem}`, or rename the file.")
