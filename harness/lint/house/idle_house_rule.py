"""A house rule selects nothing, so it checked nothing.

That is fine if its condition just doesn't arise yet. Otherwise, look for a slip in `for`, `when` or `unless`.
"""

import re

from harness.lint.house import applied
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.spec.config import CONFIG_FILE

LAYER = 1
SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Problems:
    config = subject.toolkit.tree.document(CONFIG_FILE)
    for house in applied(subject, lambda rule: subject.is_whole):
        if not house.components:
            key = re.search(rf"(?m)^[ \t]+{re.escape(house.name)}:", config.text)
            message = f"The house rule `{house.name}` selects nothing."
            remedy = "Look at its conditions."
            yield Problem(CONFIG_FILE, config.line_at(key.start() if key else 0), message, remedy, words=[house.name])
