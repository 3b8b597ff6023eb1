"""Some `§` citations were not assessed.

No file is named next to the mark and the citing file has no such section, or the named file isn't in the toolkit, or
the words leave the section in doubt. They are counted for each file. Laws and standards are not counted. To have
bare ids checked, say under `citations` in harness.yaml where each prefix lives.

Before:

    Keep to §4.

After:

    Keep to CONVENTIONS.md §4.
"""

from harness.lint.missing_files import unconfirmed_citations
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.references import Reference
from harness.toolkit.sections import cited_title

SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Problems:
    by_file: dict[str, list[Reference]] = {}
    for citation, _, dead_in in unconfirmed_citations(subject):
        if not dead_in:
            by_file.setdefault(citation.document.path, []).append(citation)
    for path, (first, *others) in by_file.items():
        more = f", nor were {len(others)} more in this file" if others else ""
        message = f"`§{cited_title(first.fragment)}` was not assessed{more}. It isn't clear which section is meant."
        remedy = "Name a file of the toolkit just before the `§`, or set `citations` in harness.yaml."
        yield Problem(path, first.line, message, remedy, words=[f"§{cited_title(first.fragment)}"])
