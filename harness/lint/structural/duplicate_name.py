"""Two agents in one folder have the same name, so only one of them loads.

An agent is known by its `name`, not by its file, and the order of the file system decides which one wins. It is
usually a copy whose `name` wasn't changed.

Before, in agents/leak-finder.md:

    name: bug-finder

After:

    name: leak-finder
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import Component

SEVERITY = Severity.ERROR
GROUPED = True


def check(subject: Subject) -> Problems:
    for agent in subject.agents:
        rivals = [other for other in subject.toolkit.called("agent", agent.qualified_name) if _clash(agent, other)]
        owner = min(rivals, key=lambda other: (not other.path.endswith(f"/{other.name}.md"), other.path))
        if owner is not agent:
            message = f"{owner.path} is named `{agent.name}` too, and only one of the two loads."
            remedy = "Give each its own `name`."
            yield Problem(agent.path, agent.document.frontmatter.line_of("name"), message, remedy, words=[agent.name])


def _clash(one: Component, other: Component) -> bool:
    return (one.qualified_name, one.home, one.plugin) == (other.qualified_name, other.home, other.plugin)
