"""`allowed-tools` pre-approves a tool or a command that the class forbids.

`allowed-tools` restricts nothing. It lets the skill use what it lists without asking, so Write in a review removes
the one prompt that would have stopped it.

Before, in a review:

    allowed-tools: Read, Write, Bash(git commit *)

After:

    allowed-tools: Read, Bash(git diff *)
"""

import re

from harness.lint.allowances._held import BRANCH, WRITE, WRITING_TOOLS, HeldText, TextAct, acts_of, held, pre_approvals
from harness.lint.frontmatter import Grant
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import SHELL_TOOLS

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for holder in held(subject):
        for grant in pre_approvals(holder.component):
            if act := next(filter(holder.forbids, _acts(grant, holder)), None):
                yield _problem(holder, grant, holder.against(act), act.keys)
            elif grant.tool == "Agent" and not all(map(holder.may_spawn, re.split(r"\s*,\s*", grant.scope))):
                yield _problem(holder, grant, f"{holder.who} may not spawn {grant.scope or 'agents'}", ("spawn",))


def _acts(grant: Grant, holder: HeldText) -> list[TextAct]:
    if grant.tool in (*WRITING_TOOLS, "MultiEdit"):
        # In a permission rule, one slash starts at the project and two at the file system.
        return [WRITE._replace(path=grant.scope.removeprefix("/") or None)]
    if grant.tool in SHELL_TOOLS:
        command = re.sub(r"(?::| |(?<=\w))\*$", "", grant.scope)
        return [act for _, act in acts_of(command, holder.programs)]
    return [BRANCH] if grant.tool == "EnterWorktree" else []


def _problem(holder: HeldText, grant: Grant, against: str, keys: tuple[str, ...]) -> Problem:
    remedy = holder.remedy("Remove it from `allowed-tools`", *keys)
    message = f"`{grant.written}` is pre-approved, but {against}."
    return Problem(holder.component.path, grant.line, message, remedy, words=[grant.written])
