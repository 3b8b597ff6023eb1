"""One block of shell sets a variable, and a later block uses it.

Each call of the Bash tool gets a new shell, so the variable is empty there, even if it was exported. A file that
tells the model how to carry values over is passed over, as are blocks with no words between them.

Before:

    Find the base:

    ```sh
    BASE=$(git merge-base HEAD main)
    ```

    Then read the change:

    ```sh
    git diff "$BASE"
    ```

After:

    Read the change:

    ```sh
    BASE=$(git merge-base HEAD main)
    git diff "$BASE"
    ```
"""

import re
from collections.abc import Iterator

from harness.lint.rule import Problems, Severity, Subject, problem_at
from harness.lint.steps import scripts_in, steps
from harness.prose.lazy_regex import regex
from harness.toolkit.tree import Document

SEVERITY = Severity.WARNING
GROUPED = True

# A value that is written out can be copied. One that is computed, and never printed, is lost.
_COMPUTED = regex(r"(?m)^[ \t]*(?:export )?([A-Za-z_]\w*)=\"?(?:\$\(|`)")
_USED = regex(r"\$\{?([A-Za-z_]\w*+)(?!:?[-=+])")
_INHERITED = regex(r"PATH|HOME|PWD|USER|SHELL|TMPDIR|ARGUMENTS|CLAUDE_\w+")
_SOURCES = regex(r"(?m)^\s*(?:source|\.|eval) ")
_KNOWS = regex(
    r"(?i)\b(?:(?:same|single|one|new|fresh|separate|own) (?:bash|shell)\b|(?:not|n't) (?:persist|survive|carry)"
    r"|substitute\b|shell state)"
)


def check(subject: Subject) -> Problems:
    for component in subject.components:
        document = component.document
        carried = dict(_carried(document)) if document.has("=$(", '="$(', "=`", '="`') else {}
        if not carried or _KNOWS.search(document.text):
            continue
        from harness.shell.words import variables_in

        for step in (step for step in steps(component, _USED) if step.start in carried):
            expanded, assigned = variables_in(step.script)
            if lost := next((it for it in expanded if it.name in carried[step.start] - assigned), None):
                message = f"`${lost.name}` is empty here: another block sets it, and each call gets a new shell."
                remedy = "Set it again in this block, or print it there and say to put its value here."
                yield problem_at(document, step.span(lost.start, lost.end), message, remedy, cause=component.path)
                break


def _carried(document: Document) -> Iterator[tuple[int, set[str]]]:
    """The offset of each block that seems to use what an earlier one computed, with the names."""
    earlier: set[str] = set()
    adjoining: set[str] = set()
    end = 0
    for block in scripts_in(document):
        script = block[1]
        if document.text[end : block.start()].strip("` \n"):
            earlier, adjoining = earlier | adjoining, set()
        used = {name for name in earlier.intersection(_USED.findall(script)) - adjoining if f"{name}=" not in script}
        if used and not _SOURCES.search(script):
            yield block.start(1), used
        for name in _COMPUTED.findall(script):
            is_printed = re.search(rf"(?m)\b(?:echo|printf)\b.*\$\{{?{name}\b[^|>\n]*$", script)
            if not is_printed and not _INHERITED.fullmatch(name):
                adjoining.add(name)
        end = block.end()
