"""A skill, command or agent spawns an agent that doesn't exist.

The call fails, and the model does the work in some other way, without that agent's instructions and limits. A fork
falls back to general-purpose, which can write.

It is an error in a fork's `agent:`, in `subagent_type`, and after "spawn" with the name in backticks. It is a warning
in looser words, in a table, in an agent's text, which often says how others call it, and if its file lies where Claude
Code doesn't look. Loose words are a notice in a supporting file or with a one-word name, unless the name has a plugin's
prefix or is near a real one. So is an agent of a plugin that isn't in this toolkit, and one that the README places in
`~/.claude/agents`. Negated sentences, examples, placeholders and programs are passed over.

Before:

    Spawn `secrets-reviwer` on the diff.

After:

    Spawn `secrets-reviewer` on the diff.
"""

import re
from functools import lru_cache
from itertools import islice

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.context import is_in_code_comment, is_in_example, sentence_parts
from harness.prose.lazy_regex import regex
from harness.prose.sentences import sentence_around
from harness.toolkit.claude_code import BUILT_IN_AGENTS, GENERAL_PURPOSE, built_in_agent
from harness.toolkit.layout import is_about_another_tool
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references import Certainty, Reference, Relation, is_a_guide, is_sample_file, teaches_authoring
from harness.toolkit.references.spawns import in_context
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Document, join

SEVERITY = Severity.ERROR
GROUPED = True

_FROM_A_PLUGIN = regex(r"\b(?:from|of|in|by|with) (?:the )?[`*]*([\w-]+)[`*]* plugin\b|([\w-]+)[`*]* plugin['’]s")
_SOMETHING_ELSE = regex(r"[`*]* (?:(?:skill|command|workflow|teammate|tool)\b|\(\[)")
_AGENTS_ELSEWHERE = regex(r"\A(?!docs/|(?:.*/)?(?:skills|archive)/).*(?:agent|droid|persona)s?/")
_MOST_MENTIONS = 200
_BUILT_IN = Names(BUILT_IN_AGENTS)


def check(subject: Subject) -> Problems:
    for component in subject.components:
        for reference, agent in subject.graph.spawns(component):
            if agent or built_in_agent(reference.target):
                continue
            certainty = in_context(reference)
            if certainty is Certainty.POSSIBLE or _means_something_else(subject, component, reference):
                continue
            if _is_made_up(reference, component):
                continue
            problem = _problem(subject.toolkit, component, reference, certainty)
            yield problem._replace(span=reference.span, cause=f"{component.home} {reference.target}")


def _is_made_up(reference: Reference, owner: Component) -> bool:
    """Guides and examples show how anyone might write a call."""
    document = reference.document
    if is_in_example(reference) or is_sample_file(document, owner):
        return True
    if document is owner.document:
        is_quoted = document.in_code_block(reference.offset) or document.line_text(reference.line).startswith(">")
        return reference.relation is not Relation.FORK and teaches_authoring(owner) and is_quoted
    if document.in_code_block(reference.offset):
        return not reference.verbatim or is_a_guide(document)
    return reference.certainty < Certainty.CERTAIN and is_a_guide(document)


def _means_something_else(subject: Subject, component: Component, reference: Reference) -> bool:
    """In prose, the name may be that of a skill, or of a prompt that the skill brings for a generic agent."""
    name = reference.target
    if reference.verbatim:
        is_a_log = '"tool_use"' in reference.document.text[max(reference.offset - 300, 0) : reference.offset]
        return is_a_log or is_in_code_comment(reference)
    before, after = sentence_parts(reference)
    if "-" not in name and before.endswith("spawning `") and "agent" not in after[: len(name) + 12]:
        return True  # as often a step or a phase
    if f":{name}" in after:
        return True  # its full name follows
    if _SOMETHING_ELSE.match(after, len(name)):
        return True
    prompts = {f"{name}.md", f"{name}-prompt.md", f"{name}-agent.md"}
    is_skill = subject.toolkit.called("skill", name) or subject.toolkit.called("command", name)
    is_loose = reference.certainty < Certainty.CERTAIN or " as a" in after[: len(name) + 8]
    is_loose |= before.lower().endswith(("re-spawn `", "re-spawn\n`", "respawn `"))  # the agent that ran it before
    return bool(is_skill and is_loose) or not prompts.isdisjoint(subject.graph.file_names(component))


def _problem(toolkit: Toolkit, component: Component, reference: Reference, certainty: Certainty) -> Problem:
    name, path, line = reference.target, reference.document.path, reference.line
    bare = name.rpartition(":")[2]
    if prefix := toolkit.foreign_plugin(name) or _said_to_bring_it(toolkit, reference):
        message = f"`{name}` wasn't checked: the plugin `{prefix}` isn't in this toolkit."
        return Problem(path, line, message, "Tell your users that they need that plugin.", Severity.NOTICE)
    if _is_said_to_be_the_users(toolkit, component, name):
        message = f"`{name}` wasn't checked: the README says that it is among the user's own agents."
        return Problem(path, line, message, "Add the agent, if other people are to use this toolkit.", Severity.NOTICE)
    severity = _severity(toolkit, component, reference, certainty)
    if elsewhere := toolkit.called("agent", bare):
        other = toolkit.resolve("agent", bare, component) or elsewhere[0]
        message = f"There is no agent `{name}` here, but {other.path} has that name."
        remedy = f"Write `{other.qualified_name}`"
        remedy += "." if other.plugin is component.plugin else " and depend on its plugin, or add a copy to this one."
        # From prose, the model finds the other plugin's agent in its list, if the user has that plugin.
        in_prose = Severity.WARNING if severity is Severity.ERROR else Severity.NOTICE
        return Problem(path, line, message, remedy, severity if reference.verbatim else in_prose)
    if stray := _file_named_after(toolkit, bare):
        message = f"There is no agent `{name}`: Claude Code doesn't load {stray} as one."
        remedy = f"Put it in {join(component.home, 'agents')}, unless this text is meant for another tool."
        return Problem(path, line, message, remedy, Severity.WARNING if severity is Severity.ERROR else severity)
    message = f"There is no agent `{name}`."
    if reference.relation is Relation.FORK and component.frontmatter.get("context") == "fork":
        message += f" The fork runs as {GENERAL_PURPOSE} instead, with every tool."
    if toolkit.called("skill", name):
        remedy = f"`{name}` is a skill. Call it with the Skill tool, or add an agent of that name."
        is_loose = severity is Severity.ERROR and not reference.verbatim
        return Problem(path, line, message, remedy, Severity.WARNING if is_loose else severity)
    return Problem(path, line, message, _remedy(toolkit, component, bare), severity)


def _severity(toolkit: Toolkit, component: Component, reference: Reference, certainty: Certainty) -> Severity:
    name, document = reference.target, reference.document
    is_near = ":" in name or toolkit.agent_names.misspelt_as(name) or _BUILT_IN.nearest(name, cutoff=0.9)
    if reference.relation is Relation.FORK and component.frontmatter.get("context") != "fork":
        return Severity.WARNING if is_near else Severity.NOTICE  # it starts nothing, and many use it as a label
    if certainty is Certainty.CERTAIN:
        only_describes = component.kind == "agent" or " | " in document.line_text(reference.line)
        return Severity.WARNING if only_describes and not is_near else Severity.ERROR
    # One that drives another tool names that tool's agents.
    is_own = "-" in name and document is component.document and not is_about_another_tool(component.name)
    return Severity.WARNING if is_near or is_own else Severity.NOTICE


def _said_to_bring_it(toolkit: Toolkit, reference: Reference) -> str | None:
    """The other plugin that some sentence of the file names as the agent's."""
    named = _plugins_beside(reference.document).get(reference.target, ())
    own = {"this", "the", "same", "our", "current", *(plugin.name for plugin in toolkit.plugins)}
    return None if reference.relation is Relation.FORK else next((name for name in named if name not in own), None)


@lru_cache(maxsize=8)
def _plugins_beside(document: Document) -> dict[str, list[str]]:
    """For each word, the plugins that a sentence with that word names."""
    plugins: dict[str, list[str]] = {}
    for match in islice(_FROM_A_PLUGIN.finditer(document.text), _MOST_MENTIONS) if document.has("plugin") else ():
        start, end = sentence_around(document.text, match.start())
        for word in re.findall(r"[\w-]+(?::[\w-]+)*", document.text[start:end]):
            plugins.setdefault(word, []).append(match[1] or match[2])
    return plugins


def _file_named_after(toolkit: Toolkit, name: str) -> str | None:
    """An agent's file in a place where an installer or another tool may find it."""
    names = (f"{stem}.{ending}" for stem in (name, name.replace("_", "-")) for ending in ("md", "toml"))
    paths = (path for file in names if file in toolkit.tree.names for path in toolkit.tree.by_name(".").get(file, ()))
    strays = (path for path in paths if _AGENTS_ELSEWHERE.search(path))
    return next((path for path in strays if all(other.path != path for other in toolkit.components)), None)


def _is_said_to_be_the_users(toolkit: Toolkit, component: Component, name: str) -> bool:
    readmes = {"README.md", join(component.home, "README.md")}
    documents = (document for document in map(toolkit.tree.document, readmes) if document.has("~/.claude/agents"))
    lines = (line for document in documents for line in document.text.splitlines())
    return any("~/.claude/agents" in line and name in re.findall(r"[\w-]+", line) for line in lines)


def _remedy(toolkit: Toolkit, component: Component, name: str) -> str:
    if close := toolkit.agent_names.nearest(name):
        agent = toolkit.resolve("agent", close, component) or toolkit.called("agent", close)[0]
        return f"Did you mean `{agent.qualified_name}`?"
    if close := _BUILT_IN.nearest(name):
        return f"Did you mean `{close}`?"
    return f"Add {join(component.home, 'agents')}/{name}.md, or name an agent that exists."
