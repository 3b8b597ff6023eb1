"""Check 1: the frontmatter is malformed, or lacks one of the five keys.

They are `name`, `description`, `argument-hint`, `user-invocable` and `allowed-tools`.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.ERROR
KEYS = ("name", "description", "argument-hint", "user-invocable", "allowed-tools")


def check(subject: Subject) -> Problems:
    for skill in subject.skills:
        if skill.document.problem:
            continue
        matter = skill.document.frontmatter
        # Claude Code's own docs write a hint that is invalid YAML.
        if flaw := matter.lost or next((flaw for flaw in matter.repaired if flaw.key != "argument-hint"), None):
            yield Problem(skill.path, flaw.line, "The frontmatter is not valid YAML.", "Quote or indent the value.")
        elif missing := [f"`{key}`" for key in KEYS if key not in matter.values]:
            yield Problem(skill.path, 1, f"The frontmatter lacks {', '.join(missing)}.", "Add each missing key.")
