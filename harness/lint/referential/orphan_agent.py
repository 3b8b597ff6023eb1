"""No skill or command leads to an agent.

It is often left over from a rename. An agent counts as used if it is named by a skill, a command, a used agent, a
file that one of those cites, or CLAUDE.md. A comment or a negated sentence doesn't count.

Many agents are meant to be called directly, so this is only a notice until some skill has a class.

Before, with agents/leak-finder.md:

    Spawn `secrets-finder` on the diff.

After:

    Spawn `leak-finder` on the diff.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.spelling import Names

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    if not subject.agents:
        return
    unused = subject.graph.unused_agents()
    orphans = [agent for agent in subject.agents if agent in unused]
    dangling = _dangling_names(subject) if orphans else {}
    for agent in orphans:
        close = dangling[agent.home].nearest(agent.name, cutoff=0.8)
        remedy = "Name it in the skill that should spawn it, or delete it."
        if close:
            remedy = f"`{close}` is spawned, and doesn't exist. Did you mean this agent?"
        line, severity = agent.document.frontmatter.line_of("name"), None if subject.classes.in_use else Severity.NOTICE
        message = f"No skill or command uses the agent `{agent.name}`."
        yield Problem(agent.path, line, message, remedy, severity, words=[agent.name])


def _dangling_names(subject: Subject) -> dict[str, Names]:
    names: dict[str, set[str]] = {}
    for component in subject.toolkit.components:
        missing = (reference.target for reference, agent in subject.graph.spawns(component) if not agent)
        names.setdefault(component.home, set()).update(name.rpartition(":")[2] for name in missing)
    return {home: Names(missing) for home, missing in names.items()}
