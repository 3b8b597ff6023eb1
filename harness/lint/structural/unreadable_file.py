"""A file or folder can't be read, so it wasn't checked.

A file must be UTF-8 text of at most 2,000,000 bytes. Links that are broken, loop or leave the toolkit are not
followed. It is an error for a skill, agent or command, a warning for such a link in place of a SKILL.md, and a notice
for what lies around them. A byte that isn't UTF-8 reaches the model garbled: that is an error in frontmatter, and a
warning elsewhere.

Before:

    skills/tidy/SKILL.md -> /home/me/tidy.md

After:

    skills/tidy/SKILL.md
"""

from harness.lint.rule import Problem, Problems, Severity, Subject, problem_at
from harness.prose.markdown import Span
from harness.toolkit.layout import SKILL_FILE
from harness.toolkit.tree import join

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for component in subject.components:
        for document in subject.graph.documents(component):
            if document.problem:
                severity = None if document is component.document else Severity.NOTICE
                remedy = "Make it a readable UTF-8 text file, within the limit."
                yield Problem(document.path, 1, f"This file wasn't checked: {document.problem}.", remedy, severity)
            elif (offset := document.bad_byte) is not None:
                in_frontmatter = document is component.document and offset < document.frontmatter.end
                message = (
                    "This file isn't UTF-8, so the model sees `\ufffd` in place of some characters. This is the first."
                )
                severity = None if in_frontmatter else Severity.WARNING
                yield problem_at(document, Span(offset, offset + 1), message, "Save the file as UTF-8.", severity)
    if subject.is_whole:
        yield from _unlisted_folders(subject)
        yield from _unfollowed_links(subject)


def _unlisted_folders(subject: Subject) -> Problems:
    for folder, cause in subject.toolkit.tree.unlisted.items():
        severity = None if _may_hold_components(folder) else Severity.NOTICE
        yield Problem(folder, 1, f"This folder wasn't checked: {cause}.", "Make it readable.", severity)


def _unfollowed_links(subject: Subject) -> Problems:
    for folder, name in subject.toolkit.tree.unfollowed_links():
        path = join(folder, name)
        if name == SKILL_FILE or _may_hold_components(path):
            message = "This link wasn't followed: it is broken, loops or leaves the toolkit."
            remedy = "Move its target into the toolkit, or check the target where it is."
            yield Problem(path, 1, message, remedy, Severity.WARNING if name == SKILL_FILE else Severity.NOTICE)


def _may_hold_components(path: str) -> bool:
    return not {"skills", "agents", "commands", ".claude"}.isdisjoint(path.split("/")[-2:])
