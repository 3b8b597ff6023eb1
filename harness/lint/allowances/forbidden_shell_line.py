"""A `!` shell line does what the class forbids.

Claude Code runs it each time that the skill loads, before the model reads a word. It does so inside code blocks and
comments too, and whatever the sentence around it says. A script that the line starts isn't read.

Before, in a review:

    Changes: !`git add -A && git diff --cached`

After:

    Changes: !`git diff HEAD`
"""

from harness.lint.allowances._held import acts_of, held
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import shell_lines

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        document = holder.component.document
        for start, _, text in shell_lines(holder.component):
            for label, act in acts_of(text, holder.programs):
                if holder.forbids(act):
                    line = document.line_at(start + max(text.find(label), 0))
                    message = f"`{label}` runs whenever this loads, but {holder.against(act)}."
                    remedy = holder.remedy("Use a command that only reads", *act.keys)
                    yield Problem(document.path, line, message, remedy, words=[label])
