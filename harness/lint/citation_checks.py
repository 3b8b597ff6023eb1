"""Holds each citation against its file, for the rules that report on them."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.lint.subject import Subject
from harness.toolkit.locating import is_in_every_project
from harness.toolkit.model import Component
from harness.toolkit.patterns import regex
from harness.toolkit.references import Reference
from harness.toolkit.references.context import is_hypothetical, is_sample_file, is_sample_path, sentence_parts
from harness.toolkit.tree import is_within, parent

_WAS_REMOVED = regex(r"\b(?:was|were|been) (?:retired|removed|renamed|deleted)\b")


class Unconfirmed(NamedTuple):
    citation: Reference
    owner: Component
    dead_in: str | None
    """The file that certainly lacks the section, or None if it couldn't be assessed."""


def unconfirmed_citations(subject: Subject) -> Iterator[Unconfirmed]:
    for document, owner in subject.texts:
        for citation, path in subject.graph.citations_in(document, owner):
            sections = subject.graph.sections(path or document.path) if path or not citation.target else None
            exists = sections.has(citation.fragment) if sections else None
            if exists or document.in_comment(citation.offset):
                continue
            # Every skill has a SKILL.md, so a bare one is certain only within its folder.
            is_anyones = citation.target in ("SKILL", "SKILL.md") and not is_within(document.path, owner.folder or "/")
            is_dead = path and exists is False and not (is_anyones or _may_be_a_namesake(citation, owner, path))
            is_dead = is_dead and not is_sample_file(document, owner)
            yield Unconfirmed(citation, owner, path if is_dead and is_meant(citation) else None)


def _may_be_a_namesake(citation: Reference, owner: Component, path: str) -> bool:
    """A bare name may be that of an output, which the toolkit has only as a template or among its own records."""
    if "/" in citation.target or not citation.target or parent(path) in (parent(citation.document.path), "."):
        return False
    return not is_within(path, owner.project or owner.home) or is_sample_path(path.removeprefix(f"{owner.folder}/"))


def is_meant(citation: Reference) -> bool:
    """A bare README.md or CLAUDE.md may be the user's, and code is often a sample of output."""
    is_in_code = citation.document.in_code_block(citation.offset)
    if citation.target == citation.document.path.rpartition("/")[2]:
        return False  # it wouldn't call itself by name, so a namesake is meant
    if _WAS_REMOVED.search(sentence_parts(citation)[1][:150]):
        return False
    return not (is_in_every_project(citation.target) or is_in_code or is_hypothetical(citation))
