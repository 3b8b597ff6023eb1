"""A `harness-ignore` comment gives no reason, or names no rule that exists.

It silences nothing. The reason is for the next reader, who must be able to tell whether it still holds.

Before:

    <!-- harness-ignore unknown-agent -->

After:

    <!-- harness-ignore unknown-agent: the user's own project defines it -->
"""

from harness.errors import did_you_mean
from harness.lint.catalogue import rule_names
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.lint.suppressions import MARK, suppressions_in

SEVERITY = Severity.WARNING
_FORM = f"Write `{MARK} RULE: reason`."


def check(subject: Subject) -> Problems:
    for component in subject.components:
        for document in subject.graph.documents(component):
            for line, rules, reason, _ in suppressions_in(document):
                known = rule_names()
                if not rules or not reason:
                    lack = "gives no reason" if rules else "names no rule"
                    yield Problem(document.path, line, f"This comment {lack}, so it silences nothing.", _FORM)
                elif unknown := next((name for name in rules if name not in known), None):
                    remedy = did_you_mean(unknown, known).strip() or _FORM
                    message = f"There is no rule `{unknown}` to silence."
                    yield Problem(document.path, line, message, remedy, words=[unknown])
