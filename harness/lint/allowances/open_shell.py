"""A skill pre-approves the whole shell, or all of git or gh, though its class may not commit.

That isn't against the class, as the skill may only read. But nothing would stop it, so only a recording can tell.

Before, in a review:

    allowed-tools: Bash

After:

    allowed-tools: Bash(git diff *), Bash(git log *)
"""

import re

from harness.lint.allowances._held import COMMIT, held, pre_approvals
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import SHELL_TOOLS

SEVERITY = Severity.NOTICE
_WIDE = re.compile(r"\*?|(?:git|gh|gh pr|gh api|bash|sh)[: ]?\*")


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        for grant in pre_approvals(holder.component):
            if grant.tool in SHELL_TOOLS and _WIDE.fullmatch(grant.scope) and holder.forbids(COMMIT):
                message = f"`{grant.written}` pre-approves more than {holder.who} may do."
                remedy = "List the commands that it needs."
                yield Problem(holder.component.path, grant.line, message, remedy, words=[grant.written])
