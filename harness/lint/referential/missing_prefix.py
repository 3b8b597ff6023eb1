"""A plugin's agent is started without the plugin's prefix.

The runtime knows it only as `plugin:agent`, even in the plugin's own skills. A bare `subagent_type` fails with "not
found". A bare `agent:` on a fork runs general-purpose instead, with every tool, and the run looks like a success.
Prose is left alone, as the model finds the full name in its list of agents. An agent that shows how to call itself
is a warning.

Before:

    context: fork
    agent: auditor

After:

    context: fork
    agent: acme:auditor
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.context import is_in_code_comment, is_in_example
from harness.prose.markdown import covering
from harness.toolkit.claude_code import GENERAL_PURPOSE, built_in_agent
from harness.toolkit.references import Certainty, Reference, Relation, is_sample_file
from harness.toolkit.references.spawns import in_context

SEVERITY = Severity.ERROR
GROUPED = True


def check(subject: Subject) -> Problems:
    for component in subject.components:
        for reference, agent in subject.graph.spawns(component) if component.plugin else ():
            name, is_fork = reference.target, reference.relation is Relation.FORK
            if not (agent and agent.plugin and reference.verbatim) or ":" in name or built_in_agent(name):
                continue
            if is_fork and component.frontmatter.get("context") != "fork":
                continue
            if _is_shown(reference) or is_sample_file(reference.document, component):
                continue
            if (certainty := in_context(reference)) > Certainty.POSSIBLE and not _is_in_project(subject, name):
                effect = f"The fork runs as {GENERAL_PURPOSE}, with every tool." if is_fork else "The call fails."
                message = f"`{name}` lacks its plugin's prefix. {effect}"
                remedy, span = f"Did you mean `{agent.qualified_name}`?", reference.span
                severity = None if certainty is Certainty.CERTAIN and agent is not component else Severity.WARNING
                edits = (span._replace(text=agent.qualified_name),) if span.end > span.start else ()
                path = reference.document.path
                yield Problem(path, reference.line, message, remedy, severity, span, edits, cause=agent.plugin.name)


def _is_shown(reference: Reference) -> bool:
    """Whether it is an example. A block of Markdown that has the call with its prefix too compares the two."""
    if is_in_example(reference) or is_in_code_comment(reference):
        return True
    block = covering(reference.document.structure.code_blocks, reference.offset)
    if not block or block.text not in ("markdown", "md", "diff"):
        return False
    return f":{reference.target}" in reference.document.text[block.start : block.end]


def _is_in_project(subject: Subject, name: str) -> bool:
    return any(not agent.plugin for agent in subject.toolkit.called("agent", name))
