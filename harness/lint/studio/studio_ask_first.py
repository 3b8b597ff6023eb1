"""Check 4: a skill never says that it asks before it writes.

"May I write" will do, and so will "before writing", or "ask" or "approval" in the same section as "write". It is an
error if `allowed-tools` has Write or Edit, and otherwise a warning.
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject, body_of
from harness.lint.studio import whole_skills

SEVERITY = Severity.ERROR
_ASKING = r"(?i)\b(?:may\s+I\s+(?:write|create|update|save|edit)|before\s+writing)\b"


def check(subject: Subject) -> Problems:
    for whole in whole_skills(subject):
        sections = (part for document in whole.documents for part in re.split(r"(?m)^(?=#+ )", body_of(document)))
        if whole.says(_ASKING, "may", "before") or any(map(_asks_and_writes, sections)):
            continue
        skill, remedy = whole.skill, 'Have it ask "May I write this to <path>?" first.'
        matter = skill.document.frontmatter
        if tools := sorted({tool.partition("(")[0] for tool in matter.names("allowed-tools")} & {"Write", "Edit"}):
            message = f"This skill pre-approves {' and '.join(tools)}, but never asks before it writes."
            yield Problem(skill.path, matter.line_of("allowed-tools"), message, remedy)
        else:
            remedy += " A skill that only reads can do without."
            yield Problem(skill.path, 1, "This skill never asks before it writes.", remedy, Severity.WARNING)


def _asks_and_writes(section: str) -> bool:
    asking = re.search(r"(?i)(?<!without )(?<!not )(?<!never )\b(?:ask(?:s|ed|ing|UserQuestion)?|approval)\b", section)
    return bool(asking and re.search(r"(?i)\bwrit(?:e|es|ing|ten)\b", section))
