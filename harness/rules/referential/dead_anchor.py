"""A link leads to a heading that doesn't exist.

It is usually left from a heading that was reworded. Anchors are made as GitHub makes them: in lower case, with hyphens
for spaces and without punctuation. An `id` or `name` in HTML counts too.

Before, with the heading "Limits (hard)":

    Keep to [the limits](#limits).

After:

    Keep to [the limits](#limits-hard).
"""

from collections.abc import Iterator

from harness.rules.findings import Problem, Severity
from harness.rules.subject import Subject
from harness.toolkit.patterns import regex
from harness.toolkit.references.context import is_hypothetical, is_placeholder, is_sample_file

SEVERITY = Severity.ERROR

_LINES = regex(r"L\d+(?:-L?\d+)?")


def check(subject: Subject) -> Iterator[Problem]:
    for document, owner in subject.texts:
        for link, path in subject.graph.links_in(document, owner):
            if not link.fragment or not path or not (sections := subject.graph.sections(path)):
                continue
            anchor = link.fragment.lower().removeprefix("user-content-").replace("§", "")
            if anchor in sections.anchors or _LINES.fullmatch(link.fragment) or is_placeholder(link.fragment):
                continue
            if not is_sample_file(document, owner) and not is_hypothetical(link):
                close = sections.nearest_anchor(anchor)
                message = f"{'This file' if path == document.path else path} has no heading for `#{link.fragment}`."
                remedy = f"Did you mean `#{close}`?" if close else "Link to a heading that exists, or add this one."
                yield Problem(document.path, link.line, message, remedy)
