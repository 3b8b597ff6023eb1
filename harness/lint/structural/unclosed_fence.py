"""A code fence never closes, so the rest of the file reads as code.

The instructions after it look like a sample, and other rules pass over them. The cause is often a fence within a fence
of the same length: make the outer one longer.

Before:

    ~~~sh
    git status

    ## Report

    Say what changed.

After:

    ~~~sh
    git status
    ~~~

    ## Report

    Say what changed.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.lazy_regex import regex

SEVERITY = Severity.WARNING
GROUPED = True

_FENCE = regex(r"\n[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)(?![^\n])")


def check(subject: Subject) -> Problems:
    for component in subject.components:
        document, opened = component.document, None
        fences = list(_FENCE.finditer(document.text, document.body_start))
        for fence in fences:
            if not opened:
                opened = fence
            elif fence[1].startswith(opened[1]) and not fence[2].strip():
                opened = None
        # Where fences pair up, one was only nested in another, and a model reads that as it is meant.
        if opened and len(fences) % 2 and document.text[opened.end() :].strip():
            last = document.structure.code_blocks[-1:]
            if last and last[0].start <= opened.start(1) < last[0].end and not document.text[last[0].end :].strip():
                message = "This fence never closes, so the rest of the file reads as code."
                yield Problem(
                    component.path, document.line_at(opened.start(1)), message, "Close it where the code ends."
                )
