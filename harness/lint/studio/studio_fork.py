"""Check 6: a skill with `context: fork` has fewer than five phases.

The preset keeps forks for long skills. Phases are counted as for `studio-phases`.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.lint.studio import whole_skills

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for whole in whole_skills(subject):
        matter = whole.skill.document.frontmatter
        if matter.meant("context") == "fork" and (count := whole.phases()) < 5:
            message = f"This skill forks, with only {count} of the 5 phases that would call for it."
            yield Problem(whole.skill.path, matter.line_of("context"), message, "Remove `context: fork`.")
