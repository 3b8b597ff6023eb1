"""The preset reads SKILL.md and its `references/` folder as one skill."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.subject import Subject
from harness.toolkit.document import Document
from harness.toolkit.model import Component
from harness.toolkit.tree import is_within, join


class WholeSkill(NamedTuple):
    skill: Component
    documents: list[Document]
    """SKILL.md comes first."""

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, body_of(document)) for document in self.documents)

    def says(self, pattern: str, *first_words: str) -> bool:
        """As `has`, and far quicker, for a pattern that can only start at one of `first_words`."""
        starts = ((doc, offset) for doc in self.documents for word in first_words for offset in doc.find(word))
        match = re.compile(pattern).match
        return any(offset >= doc.frontmatter.end and match(doc.uncommented, offset) for doc, offset in starts)

    def phases(self) -> int:
        """The distinct headings of level 2, or the numbered phases of any level, whichever are more."""
        headings = [(doc, heading) for doc in self.documents for heading in doc.structure.headings]
        second_level = {
            heading.text
            for document, heading in headings
            if re.match(r"##(?!#)|[^#].*\n *-+\s*$", document.text[heading.start : heading.end])
        }
        numbered = {match[1] for _, heading in headings if (match := re.match(r"(?i)\W*phase (\d\w*)", heading.text))}
        return max(len(second_level), len(numbered))


def documents_of(subject: Subject, skill: Component) -> list[Document]:
    references = join(skill.folder or ".", "references")
    return [skill.document, *(doc for doc in subject.graph.prose_of(skill) if is_within(doc.path, references))]


def whole_skills(subject: Subject) -> Iterator[WholeSkill]:
    """Those that could be read in full. What the others seem to lack may be in the part that wasn't read."""
    for skill in subject.skills:
        documents = documents_of(subject, skill)
        if not any(document.problem for document in documents):
            yield WholeSkill(skill, documents)


def body_of(document: Document) -> str:
    return document.uncommented[document.frontmatter.end :]
