"""Check 2: a skill has fewer than two phases.

A phase is a heading of level 2, or a heading of any level that starts with `Phase` and a number. Headings in code
blocks are no phases.
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject, body_of
from harness.lint.studio import WholeSkill, whole_skills
from harness.toolkit.tree import Document

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for whole in whole_skills(subject):
        if _opening(whole).phases() < 2 and (count := whole.phases()) < 2:
            message = f"This skill has {'only one phase' if count else 'no phases'}."
            yield Problem(whole.skill.path, 1, message, "Divide it with headings such as `## Phase 1: Read`.")


def _opening(whole: WholeSkill) -> WholeSkill:
    """Up to what looks like the second phase. That usually settles it, and spares parsing the rest."""
    document = whole.skill.document
    ends = [match.end() for match in re.finditer(r"\n## .*", body_of(document))]
    text = document.text[document.frontmatter.end :][: ends[1]] if ends[1:] else ""
    return WholeSkill(whole.skill, [Document(document.path, f"\n{text}")])
