"""A script that a hook, a server or a skill starts has Windows line ends.

On Linux and macOS, a shell takes the carriage return as part of each line's last word, and no `#!` line finds its
interpreter. Bash exits with 2 for a syntax error, so such a `PreToolUse` hook refuses every call. Convert the file,
and keep it so with `*.sh text eol=lf` in .gitattributes.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.lint.wiring._launches import launches
from harness.toolkit.graph import SCRIPTS
from harness.toolkit.references import Reference

LAYER = 2
SEVERITY = Severity.WARNING
GROUPED = True

_SHELL = (".sh", ".bash", ".zsh")


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    paths = {it.path for it in launches(subject) if it.path and (it.is_direct or it.path.endswith(_SHELL))}
    for component in subject.components:
        for named, path in subject.graph.bundled_paths(component):
            if path and path.endswith(SCRIPTS) and (path.endswith(_SHELL) or _starts_a_command(named)):
                paths.add(path)
    for path in sorted(paths):
        script = tree.document(path)
        if script.has_crlf and (path.endswith(_SHELL) or script.text.startswith("#!")):
            message = "This script has Windows line ends, so it fails on Linux and macOS."
            yield Problem(path, 1, message, "Save it with LF, and give it `text eol=lf` in .gitattributes.")


def _starts_a_command(path: Reference) -> bool:
    before = path.document.text[max(path.offset - 8, 0) : path.offset].lower().rstrip('" ')
    return before.endswith("run `") or (before.endswith("\n") and path.document.in_code_block(path.offset))
