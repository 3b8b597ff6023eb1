"""A link leads to a heading that doesn't exist.

It is usually left from a heading that was reworded. Anchors are made as GitHub makes them: in lower case, with hyphens
for spaces and without punctuation. An `id` or `name` in HTML counts too. It is a warning, as the model still gets the
file. It is an error only where the skill itself links to a section of a shared file, outside its own folder, and no
heading there has a word of the anchor: the rule that it was to follow may be gone.

Before, with the heading "Limits (hard)":

    Keep to [the limits](#limits).

After:

    Keep to [the limits](#limits-hard).
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.prose.context import is_hypothetical, is_placeholder
from harness.prose.lazy_regex import regex
from harness.toolkit.graph import Edge
from harness.toolkit.locating import locate
from harness.toolkit.model import Component
from harness.toolkit.references import Relation, is_sample_file
from harness.toolkit.references.files import anchored_paths
from harness.toolkit.tree import Document, is_within, parent

SEVERITY = Severity.ERROR
GROUPED = True

# What is left of a heading in a page that was copied from the web.
_PERMALINK = regex(r"#* ?\[.*\]\(#[^)]*\)")
_LINES = regex(r"L\d+(?:-L?\d+)?")


def check(subject: Subject) -> Problems:
    for document, owner in subject.texts:
        for link, path in _pointers(subject, document, owner):
            if not link.fragment or not path or not (sections := subject.graph.sections(path)):
                continue
            anchor = link.fragment.lower().removeprefix("user-content-").replace("§", "")
            if anchor in sections.anchors or _LINES.fullmatch(link.fragment) or is_placeholder(link.fragment):
                continue
            if not is_sample_file(document, owner) and not is_hypothetical(link):
                close = sections.nearest_anchor(anchor)
                message = f"{'This file' if path == document.path else path} has no heading for `#{link.fragment}`."
                remedy = f"Did you mean `#{close}`?" if close else "Link to a heading that exists, or add this one."
                is_within_reach = path == document.path and document is not owner.document
                if is_within_reach and _PERMALINK.fullmatch(document.line_text(link.line)):
                    continue
                is_grave = link.relation is Relation.LINK and document is owner.document and path != document.path
                is_grave = is_grave and not is_within(path, owner.folder or parent(owner.path))
                severity = None if is_grave and not sections.speaks_of(anchor) else Severity.WARNING
                cause, words = owner.path if is_within_reach else path, [f"#{link.fragment}"]
                yield Problem(document.path, link.line, message, remedy, severity, cause=cause, words=words)


def _pointers(subject: Subject, document: Document, owner: Component) -> list[Edge[str]]:
    """A link's definition, `[label]: file.md#anchor`, is reported where it is used."""
    links = subject.graph.links_in(document, owner)
    linked = {(link.target, link.fragment) for link, _ in links}
    bare = (path for path in anchored_paths(document) if (path.target, path.fragment) not in linked)
    return [*links, *(Edge(path, locate(subject.toolkit.tree, path, owner)) for path in bare)]
