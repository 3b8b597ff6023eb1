"""A skill has a frontmatter key that the Agent Skills spec lacks. Only under `--profile portable`.

The spec has `name`, `description`, `license`, `compatibility`, `metadata` and `allowed-tools`. An upload to claude.ai
or the Skills API fails on any other, and other tools ignore what it sets.

Before:

    class: review

After:

    metadata:
      class: review
"""

from harness.lint.rule import Problems, Severity, Subject, problem_at_key
from harness.toolkit.claude_code import SKILL_KEYS

SEVERITY = Severity.WARNING

_IN_THE_SPEC = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


def check(subject: Subject) -> Problems:
    for skill in subject.skills if subject.profile == "portable" else ():
        for key in skill.frontmatter:
            if key not in _IN_THE_SPEC:
                remedy = "Only Claude Code reads it. Do without it." if key in SKILL_KEYS else "Move it to `metadata`."
                yield problem_at_key(skill, key, f"`{key}` is not in the Agent Skills spec.", remedy)
