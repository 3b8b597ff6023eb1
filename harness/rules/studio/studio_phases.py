"""Check 2: a skill has fewer than two phases.

A phase is a heading of level 2, or a heading of any level that starts with `Phase` and a number. Headings in code
blocks are no phases.
"""

from collections.abc import Iterator

from harness.rules.findings import Problem, Severity
from harness.rules.studio._reading import whole_skills
from harness.rules.subject import Subject

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Iterator[Problem]:
    for whole in whole_skills(subject):
        if (count := whole.phases()) < 2:
            message = f"This skill has {'only one phase' if count else 'no phases'}."
            yield Problem(whole.skill.path, 1, message, "Divide it with headings such as `## Phase 1: Read`.")
