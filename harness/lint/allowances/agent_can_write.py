"""A skill that may not write spawns an agent that can.

What counts is the tools that the agent really gets. Without `tools` it has them all, as `general-purpose` does, and
`memory` adds Write and Edit. The agents that it spawns in turn count too. An agent with only a shell, and a spawn
that names no agent, are a notice.

Before, in the agent:

    tools: Read, Grep
    memory: project

After:

    tools: Read, Grep
"""

from harness.lint.allowances._held import WRITE, WRITING_TOOLS, HeldText, held, source_of
from harness.lint.allowances._spawning import NamedSpawn, reached
from harness.lint.rule import Problem, Problems, Severity, Subject, problem_at_key
from harness.toolkit.claude_code import GENERAL_PURPOSE, SHELL_TOOLS
from harness.toolkit.model import Component

SEVERITY = Severity.WARNING
_WITH_EVERY_TOOL = (GENERAL_PURPOSE, "claude", "fork")


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        if not holder.forbids(WRITE):
            continue
        own = holder.component
        if own.kind == "agent" and (why := _why(own, WRITING_TOOLS)):
            message = f"This agent can write: {why}. But {holder.against(WRITE)}."
            remedy = holder.remedy("Give it only tools that read", "write")
            yield problem_at_key(own, "tools", message, remedy)
        for first, spawn in reached(subject, own):
            if holder.may_spawn(first.name):  # otherwise the spawn itself is the finding
                yield from _judge(holder, first, spawn)


def _judge(holder: HeldText, first: NamedSpawn, spawn: NamedSpawn) -> Problems:
    name = f"`{spawn.name}`" if spawn is first else f"`{spawn.name}`, which `{first.name}` leads to,"
    severity = Severity.NOTICE if spawn.how == "unnamed" else None
    if spawn.agent is None:
        why = "it has every tool" if spawn.name in _WITH_EVERY_TOOL else None
        fix = "Name `Explore`, or an agent of your own that only reads"
    else:
        why, fix = _why(spawn.agent, WRITING_TOOLS), f"Give it only tools that read, in {spawn.agent.path}"
        if not why and _why(spawn.agent, SHELL_TOOLS):
            why, severity = "it has a shell", Severity.NOTICE
    if why:
        message = f"{name} can write: {why}. But {holder.against(WRITE)}."
        remedy = holder.remedy(fix, "write")
        yield Problem(first.document.path, first.line, message, remedy, severity, words=[spawn.name, first.name])


def _why(agent: Component, tools: tuple[str, ...]) -> str | None:
    """An agent whose frontmatter is lost has a finding of its own."""
    if agent.document.problem or agent.document.frontmatter.lost:
        return None
    # To deny Write and Edit is the usual way to say "read-only", and few think of notebooks.
    listed = agent.document.frontmatter.names("tools")
    meant = (tool for tool in tools if tool in ("Write", "Edit", "Bash") or tool in listed)
    return next(filter(None, (source_of(agent, tool) for tool in meant)), None)
