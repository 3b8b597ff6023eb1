"""A loop's cap is higher than the class allows.

`fix` and `release` allow 2 rounds. Retries of a download or a request, and polling, are no rounds.

Before:

    Give up after five attempts.

After:

    Give up after two attempts.
"""

from harness.lint.allowances._held import held
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.instructions import is_aside
from harness.toolkit.loops import caps_in

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        if (most := holder.max_rounds) is None:
            continue
        for document in subject.texts_of(holder.component):
            for cap in caps_in(document):
                if (cap.rounds or 0) > most and not is_aside(document, cap.offset):
                    message = f"This allows {cap.rounds} rounds, but {holder.who} must stop by round {most}."
                    remedy = holder.remedy("Lower the cap", "rounds")
                    yield Problem(document.path, document.line_at(cap.offset), message, remedy)
