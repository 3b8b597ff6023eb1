"""quality-rubric.md: a table of metrics for each category."""

import re
from typing import NamedTuple

from harness.grade.items import Unassessable
from harness.grade.sources.sections import Section, sections, table_rows
from harness.toolkit.document import Document


class Category(NamedTuple):
    text: str
    """The whole section, for its prose and its exceptions."""
    metrics: list[str]


def parse_category(document: Document, kind: str, name: str) -> Category:
    if document.problem:
        raise Unassessable(f"{document.path} can't be read: {document.problem}")
    section = _section(document, kind, name)
    metrics = [
        re.sub(r"\*\*", "", cells[0]) + ": " + " | ".join(cells[1:]) for cells in table_rows(section.text) if cells[1:]
    ]
    if not metrics:
        raise Unassessable(f"{document.path}:{section.line}: the section `{name}` has no table of metrics")
    return Category(section.text.strip(), metrics)


def _section(document: Document, kind: str, name: str) -> Section:
    """A skill and an agent can have categories of the same name, and neither borrows the other's."""
    heading, under = f"{kind} categories", ""
    for section in sections(document):
        if section.level <= 2:
            under = section.title.lower()
        elif under == heading and section.title.lower() == name.lower():
            return section
    raise Unassessable(f"{document.path} has no section `### {name}` under `## {heading.title()}`")
