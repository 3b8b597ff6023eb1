"""Check 5: a skill recommends no next step.

Its last section can name another skill, as `/story-done`. Or it can say "next step" or "recommended next", or have
a section called "Follow-up" or "After this".
"""

import re

from harness.lint.rule import Problem, Problems, Severity, Subject, body_of
from harness.lint.studio import whole_skills

SEVERITY = Severity.WARNING
_PHRASE = r"(?im)\b(?:recommended\s+next|next[\s-]+steps?)\b|^(?:#+ |\*\*).*\b(?:follow[ -]?ups?|after this)\b"


def check(subject: Subject) -> Problems:
    for whole in whole_skills(subject):
        if whole.says(_PHRASE, "next", "recommended", "#", "**"):
            continue
        endings = (_ending(body_of(document)) for document in whole.documents)
        named = {name for text in endings for name in re.findall(r"(?<![\w/.~}>\]])/(\w[\w:-]*\w)(?![\w/-])", text)}
        called = subject.toolkit.called
        others = (other for name in named for other in (*called("skill", name), *called("command", name)))
        if all(other is whole.skill for other in others):
            remedy = "End it with a section that says what to run next."
            yield Problem(whole.skill.path, 1, "This skill recommends no next step.", remedy)


def _ending(body: str) -> str:
    """The last section, less the rules of conduct that follow the last phase."""
    sections = body.split("\n## ")
    while len(sections) > 1 and re.match(r"(?i).*\b(?:protocol|rules|notes|guidelines)\b", sections[-1]):
        sections.pop()
    return "\n".join(body.split("\n## ")[len(sections) - 1 :])
