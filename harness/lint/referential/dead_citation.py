"""A `§` cites a section that its file doesn't have.

The rule that was meant has been renumbered or removed, and the model follows another or none. A section is cited by
its id (`§4`, `§2.1`, `§B2`, `§K`, or a range) or its title (`§ Retry policy`). The file is the one named just before
the mark, in a link around it, or after it ("§4 of RULES.md").

It is an error where the skill, agent or command itself cites another file. It is a warning in a supporting file, within
one file, for a misspelt file name, and for a title in a distant file that is named without its folder. A title whose
words are in the file, though not as a heading, is a notice.

For ids that are cited with no file, say in harness.yaml where each prefix lives:

    citations:
      A: CONVENTIONS-authoring.md
      numbers: CONVENTIONS.md

Before, where CONVENTIONS.md ends at section 6:

    Keep to CONVENTIONS.md §7.

After:

    Keep to CONVENTIONS.md §6.
"""

from posixpath import basename

from harness.lint.missing_files import MissingFiles, is_meant, unconfirmed_citations
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import Component
from harness.toolkit.references import Reference
from harness.toolkit.sections import Sections, cited_title, is_id
from harness.toolkit.tree import Document, parent

SEVERITY = Severity.ERROR
GROUPED = True


def check(subject: Subject) -> Problems:
    missing = MissingFiles(subject.toolkit.tree)
    for citation, owner, path in unconfirmed_citations(subject):
        place, mark = (citation.document.path, citation.line), f"§{cited_title(citation.fragment)}"
        if path and (sections := subject.graph.sections(path)):
            close = sections.nearest(citation.fragment)
            remedy = f"Did you mean `§{close}`?" if close else "Cite a section that exists, or add this one."
            severity = _severity(citation, owner, subject.toolkit.tree.document(path), sections)
            yield Problem(*place, f"{path} has no section `{mark}`.", remedy, severity, words=[mark])
        elif citation.target.endswith(".md") and (meant := missing.respelt(citation, owner)):
            sections = subject.graph.sections(meant)
            is_misspelt = basename(meant) != basename(citation.target) and "/" not in citation.target
            is_misspelt &= citation.target.isascii() and not parent(meant).endswith(("agents", "commands"))
            if is_misspelt and sections and sections.has(citation.fragment) and is_meant(citation):
                message, remedy = f"There is no file `{citation.target}` to cite.", f"Did you mean `{meant}`?"
                yield Problem(*place, message, remedy, Severity.WARNING, words=[citation.target])


def _severity(citation: Reference, owner: Component, cited: Document, sections: Sections) -> Severity:
    """Authors also cite a bold label or a table's row, and a supporting file may have been written beside others."""
    is_own, is_elsewhere = citation.document is owner.document, cited is not citation.document
    if is_id(citation.fragment):
        is_doubtful = not (is_own or sections.is_numbered)
    else:
        is_doubtful = is_elsewhere and cited_title(citation.fragment).lower() in cited.text.lower()
    if is_doubtful:
        return Severity.NOTICE
    # A title often tells which of several files of one name is meant, and the one that was found may be another.
    is_placed = is_id(citation.fragment) or "/" in citation.target or parent(cited.path) in (".", owner.folder)
    return Severity.ERROR if is_own and is_elsewhere and is_placed else Severity.WARNING
