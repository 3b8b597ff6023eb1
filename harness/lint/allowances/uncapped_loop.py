"""A loop goes on until something passes, with no cap on its rounds.

A model that can't make it pass keeps spending. A cap counts if it is in the same section, or anywhere in the skill
if it speaks of rounds, iterations or cycles. A loop that waits for the user, or goes through a list, needs none.
Where the class sets no cap on rounds, this is a notice.

Before:

    Fix what fails, and repeat until the tests pass.

After:

    Fix what fails, and repeat until the tests pass, for at most 2 rounds.
"""

from harness.lint.allowances._held import held
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.loops import caps_in, loops_in

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        texts, most = subject.texts_of(holder.component), holder.max_rounds
        loops = [(document, offset) for document in texts for offset in loops_in(document)]
        caps = [cap for document in texts for cap in caps_in(document)] if loops else []
        for document, offset in loops:
            section = range(*document.section_at(offset)[:2])
            if not any(cap.is_general or (cap.document is document and cap.offset in section) for cap in caps):
                against = "" if most is None else f", but {holder.who} must stop by round {most}"
                remedy = f'Add "at most {most or 2} rounds", and say what to report if it still fails then.'
                line, severity = document.line_at(offset), Severity.NOTICE if most is None else None
                yield Problem(document.path, line, f"This loop has no cap{against}.", remedy, severity)
