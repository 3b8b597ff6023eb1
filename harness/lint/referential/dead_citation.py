"""A `§` cites a section that its file doesn't have.

The rule that was meant has been renumbered or removed, and the model follows another or none. A section is cited by
its id (`§4`, `§2.1`, `§B2`, `§K`, or a range) or its title (`§ Retry policy`). The file is the one named just before
the mark, in a link around it, or after it ("§4 of RULES.md"). A misspelt file name is a warning, and so
is a doubtful section in a supporting file.

For ids that are cited with no file, say in harness.yaml where each prefix lives:

    citations:
      A: CONVENTIONS-authoring.md
      numbers: CONVENTIONS.md

Before, where CONVENTIONS.md ends at section 6:

    Keep to CONVENTIONS.md §7.

After:

    Keep to CONVENTIONS.md §6.
"""

from collections.abc import Iterator

from harness.lint.citation_checks import is_meant, unconfirmed_citations
from harness.lint.findings import Problem, Severity
from harness.lint.missing_files import MissingFiles
from harness.lint.subject import Subject
from harness.toolkit.sections import cited_title, is_id
from harness.toolkit.tree import parent

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Iterator[Problem]:
    missing = MissingFiles(subject.toolkit.tree)
    for citation, owner, path in unconfirmed_citations(subject):
        if path and (sections := subject.graph.sections(path)):
            close = sections.nearest(citation.fragment)
            remedy = f"Did you mean `§{close}`?" if close else "Cite a section that exists, or add this one."
            message = f"{path} has no section `§{cited_title(citation.fragment)}`."
            # A title runs on into its sentence, and a supporting file may have been written beside other files.
            is_certain = citation.document is owner.document or (is_id(citation.fragment) and sections.is_numbered)
            yield Problem(
                citation.document.path, citation.line, message, remedy, None if is_certain else Severity.WARNING
            )
        elif citation.target.endswith(".md") and (meant := missing.respelt(citation, owner)):
            sections = subject.graph.sections(meant)
            is_misspelt = meant.rpartition("/")[2] != citation.target.rpartition("/")[2] and "/" not in citation.target
            is_misspelt &= citation.target.isascii() and not parent(meant).endswith(("agents", "commands"))
            if is_misspelt and sections and sections.has(citation.fragment) and is_meant(citation):
                message, remedy = f"There is no file `{citation.target}` to cite.", f"Did you mean `{meant}`?"
                yield Problem(citation.document.path, citation.line, message, remedy, Severity.WARNING)
