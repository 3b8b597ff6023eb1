"""A script is started by its path, and lacks the executable bit.

The shell answers "Permission denied". A hook then guards nothing, a server doesn't start, and a skill with such a `!`
line aborts. Git keeps the bit, so set it and commit. This isn't checked on Windows, whose files have no such bit.

Before:

    "command": "\\"${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh\\""

After `chmod +x hooks/guard.sh`, or:

    "command": "bash \\"${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh\\""
"""

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.lint.wiring._launches import launches

SEVERITY = Severity.ERROR
GROUPED = True
LAYER = 2


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for launch in launches(subject):
        path = launch.path
        if launch.is_direct and not launch.is_optional and path and tree.is_file(path) and not tree.is_executable(path):
            message = f"{path} isn't executable, so this {launch.kind} fails."
            remedy = "Set the bit with `chmod +x` and commit it, or start the script with its interpreter."
            yield problem_at(launch.document, launch.span, message, remedy)
