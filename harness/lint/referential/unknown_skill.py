"""A skill or command is called that the toolkit doesn't have.

It is never an error, as the user may have it from elsewhere. It is a warning for a call of the Skill tool, for a name
with the prefix of one of the toolkit's plugins, for "run `/name`", and for a name that is near a real one. Looser words
are a notice, as is all but a slip in a supporting file. Built-in commands, routes, examples and other plugins' skills
are passed over.

Before:

    Then run `/update-chnagelog`.

After:

    Then run `/update-changelog`.
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.context import heading_above, is_hypothetical, is_placeholder, sentence_parts
from harness.prose.lazy_regex import regex
from harness.toolkit.claude_code import BUILT_IN_COMMANDS, WIDELY_INSTALLED_SKILLS
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.references import Certainty, Reference, is_a_guide, is_sample_file
from harness.toolkit.references.names import is_told_to_run

SEVERITY = Severity.WARNING
GROUPED = True

_ROUTE = regex(
    r"\b(?:GET|POST|PUT|PATCH|DELETE|(?i:routes?|endpoints?|urls?|paths?|pages?|folders?|directory|workflows?|bot|slack|comment))\b"
)
_GONE = regex(
    r"\b(?:deprecated|renamed|replace[ds]|removed|former(?:ly)?|legacy|old|migration from|"
    r"planned|future|rejected|deferred)\b",
    re.I,
)
_NEEDED = regex(r"\b(?:needs?|requires?d?|(?:sub-?)?skills?\W*:)\b", re.I)
_RUN = regex(r"\b(?:run|invoke) `/\Z", re.I)


def check(subject: Subject) -> Problems:
    toolkit = subject.toolkit
    for component in subject.components:
        for reference, skill in subject.graph.calls(component):
            path, name = reference.document.path, reference.target
            if not skill and not _is_something_else(toolkit, name) and _is_call(toolkit, component, reference):
                grouped = (other.name for other in toolkit.components if other.name.endswith(f":{name}"))
                close = next(grouped, None) or toolkit.callable_names.nearest(name)
                remedy = f"Did you mean `{close}`?" if close else "Add it, or tell your users where to get it."
                severity = None if _is_likely_own(toolkit, component, reference) else Severity.NOTICE
                message = f"There is no skill or command `{name}`."
                yield Problem(path, reference.line, message, remedy, severity, reference.span)


def _is_likely_own(toolkit: Toolkit, component: Component, reference: Reference) -> bool:
    """Whether this toolkit was meant to have it. Supporting files are often guides, or copies from another."""
    name, names = reference.target, toolkit.callable_names
    if reference.document is not component.document:
        return bool(names.misspelt_as(name))
    is_near = names.misspelt_as(name) or names.nearest(name, cutoff=0.8)
    return bool(reference.verbatim or ":" in name or is_near or _follows_run(reference))


def _follows_run(reference: Reference) -> bool:
    return bool(_RUN.search(reference.document.text, max(reference.offset - 12, 0), reference.offset))


def _is_something_else(toolkit: Toolkit, name: str) -> bool:
    if name in BUILT_IN_COMMANDS or name in WIDELY_INSTALLED_SKILLS:
        return True
    script = f"{name.rpartition(':')[2]}.js"
    paths = toolkit.tree.by_name(".").get(script, ()) if script in toolkit.tree.names else ()
    is_workflow = any("workflows/" in path for path in paths)
    return bool(is_workflow or toolkit.foreign_plugin(name) or toolkit.called("agent", name))


def _is_call(toolkit: Toolkit, component: Component, reference: Reference) -> bool:
    name, document = reference.target, reference.document
    if document.text.startswith(":*", reference.offset + len(name)):
        return False  # a permission rule
    is_made_up = name.endswith(("-", "_")) or name.startswith(("my-", "your-")) or is_placeholder(name)
    if is_made_up or is_sample_file(document, component):
        return False
    if not reference.verbatim and ":" not in name and not _reads_as_a_call(toolkit, reference):
        return False
    if ":" in name and reference.certainty is Certainty.POSSIBLE and not _is_prefixed_call(toolkit, reference):
        return False
    is_sample = is_a_guide(document) and document.in_code_block(reference.offset)
    if is_sample and not toolkit.callable_names.misspelt_as(name):
        return False
    is_gone = _GONE.search("".join(sentence_parts(reference))) or _GONE.search(heading_above(reference))
    return not is_gone and not reference.negated and not is_hypothetical(reference)


def _is_prefixed_call(toolkit: Toolkit, reference: Reference) -> bool:
    """Labels, XML tags and an MCP server's tools are written `plugin:name` too."""
    name, names, sentence = reference.target, toolkit.callable_names, "".join(sentence_parts(reference))
    before = reference.document.text[max(reference.offset - 2, 0) : reference.offset]
    if before.endswith(("<", "</")) or "_" in name or (name.count(":") > 1 and "/" not in before):
        return False
    if not before.endswith("/") and reference.document.in_code_block(reference.offset):
        return False
    # "Use" alone is said of events and labels too.
    is_told = is_told_to_run(reference) and (names.nearest(name) or "skill" in sentence)
    return bool(before.endswith("/") or is_told or _NEEDED.search(sentence) or names.misspelt_as(name))


def _reads_as_a_call(toolkit: Toolkit, reference: Reference) -> bool:
    name, document, is_told = reference.target, reference.document, is_told_to_run(reference)
    is_slip = toolkit.callable_names.misspelt_as(name)
    if document.has("install") and not toolkit.callable_names.nearest(name):
        return False  # the text may say where it comes from
    if reference.certainty is Certainty.LIKELY:
        return bool(is_told or is_slip) and not document.in_code_block(reference.offset)
    if not (_follows_run(reference) or (is_told and is_slip) or ("-" in name and (is_told or is_slip))):
        return False
    return not _ROUTE.search("".join(sentence_parts(reference))) and not document.in_code_block(reference.offset)
