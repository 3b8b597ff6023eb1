"""Check 3: a skill has no word for its outcome.

Any of these will do, in capitals: PASS, FAIL, CONCERNS, APPROVED, BLOCKED, COMPLETE, READY, COMPLIANT, PROCEED,
PIVOT, KILL, GO, CRITICAL, HIGH, MEDIUM and LOW. It is an error if the skill promises a review, audit, check, gate or
judgement of readiness, in its name, its description or the opening of its body. For a skill that makes something,
it is a warning.
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject, body_of
from harness.lint.studio import whole_skills

SEVERITY = Severity.ERROR
_VERDICT = (
    r"\b(?:PASS|FAIL|CONCERNS|APPROVED|BLOCKED|COMPLETE|READY|COMPLIANT"
    r"|PROCEED|PIVOT|KILL|GO|CRITICAL|HIGH|MEDIUM|LOW)\b"
)
_ASSESS = r"(?:review|audit|check|gate|assess|evaluate|validate)"
# As a verb that opens a sentence, or as the thing that is produced. "Use it after a review" promises none.
_PROMISE = (
    rf"(?im)(?:^|[.!?] +|\bthis skill |\band )(?:{_ASSESS}(?:s|es)?)\b(?! out| in\b)|\breadiness\b"
    r"|(?:^|\b(?:run|perform|produce|give|conduct|provide|do|this|is)(?:s|es)? )"
    r"(?:(?!(?:after|before|for|from|when|of|to|with)\b)[\w-]+ ){0,3}(?:review|audit|check|gate|assessment)\b"
)


def check(subject: Subject) -> Problems:
    for whole in whole_skills(subject):
        if whole.has(_VERDICT):
            continue
        skill = whole.skill
        opening = re.sub(r"(?m)^#.*", "", body_of(skill.document).partition("\n## ")[0])
        promise = f"{skill.document.frontmatter.meant('description') or ''}\n{opening}"
        if re.search(rf"(?:^|-){_ASSESS}(?:-|$)", skill.name) or re.search(_PROMISE, promise):
            remedy = "Have it end with a verdict such as PASS or FAIL, or rank its findings from CRITICAL to LOW."
            yield Problem(skill.path, 1, "This skill promises an assessment, but has no verdict.", remedy)
        else:
            remedy = "If it has an outcome to report, name it, as COMPLETE or BLOCKED. Don't invent one."
            yield Problem(skill.path, 1, "This skill has no word for its outcome.", remedy, Severity.WARNING)
