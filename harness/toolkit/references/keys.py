"""References that are made in frontmatter."""

from collections.abc import Iterator

from harness.toolkit.claude_code import GENERAL_PURPOSE
from harness.toolkit.document import Document
from harness.toolkit.references import Certainty, Reference, Relation


def forks(document: Document) -> Iterator[Reference]:
    values = document.frontmatter.values
    if agent := document.frontmatter.meant("agent"):
        yield _at_key(document, "agent", Relation.FORK, agent)
    elif values.get("context") == "fork":
        yield _at_key(document, "context", Relation.FORK, GENERAL_PURPOSE)


def preloads(document: Document) -> Iterator[Reference]:
    for name in document.frontmatter.names("skills"):
        yield _at_key(document, "skills", Relation.PRELOAD, name)


def _at_key(document: Document, key: str, relation: Relation, target: str) -> Reference:
    offset = document.offset_of(document.frontmatter.line_of(key))
    return Reference(relation, target, document, offset, Certainty.CERTAIN, verbatim=True)
