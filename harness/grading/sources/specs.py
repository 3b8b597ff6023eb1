"""Test specs: static assertions, cases and protocol lines, in Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.grading.items import Unassessable
from harness.grading.sources.sections import Section, list_items, sections
from harness.toolkit.document import Document

_CASE = re.compile(r"case\s+\w+", re.I)
# The colon may stand inside or outside the bold, and after a parenthesis.
_LABEL = re.compile(r"\n\*\*([^*\n]+?)(?::\*\*|\*\*(?: \([^)\n]*\))?:)")


class Check(NamedTuple):
    text: str
    variant: str = ""
    """The label above it, where a case has several lists."""


class SpecCase(NamedTuple):
    title: str
    text: str
    checks: list[Check]


class Spec(NamedTuple):
    static: list[str]
    cases: list[SpecCase]
    protocol: list[str]


def parse_spec(document: Document) -> Spec:
    if document.problem:
        raise Unassessable(f"{document.path} can't be read: {document.problem}")
    parts = sections(document)
    cases = [_case(document.path, part) for part in _case_sections(parts)]
    if not cases:
        raise Unassessable(f"{document.path} is in no known shape: it has no `### Case N: title` heading")
    return Spec(_listed(parts, "static assertions"), cases, _listed(parts, "protocol compliance"))


def _case_sections(parts: list[Section]) -> Iterator[Section]:
    """A case under another title, such as "Edge case", must not drop out of the verdict."""
    open_level = None
    for part in parts:
        is_within_case = open_level is not None and part.level > open_level
        open_level = open_level if is_within_case else None
        if part.level > 1 and (_CASE.match(part.title) or (not is_within_case and _has_checks(part))):
            open_level = open_level or part.level
            yield part


def _has_checks(part: Section) -> bool:
    return any(label.lower().startswith(("assertions", "expected")) for label in _LABEL.findall(part.own_text))


def _listed(parts: list[Section], title: str) -> list[str]:
    return [item for part in parts if part.title.lower().startswith(title) for item in list_items(part.text)]


def _case(path: str, section: Section) -> SpecCase:
    _, *pieces = _LABEL.split(section.text)
    labelled = list(zip(pieces[::2], pieces[1::2], strict=True))
    checks = _checks(labelled, "assertions") or _checks(labelled, "expected")
    if not checks:
        problem = f"`{section.title}` has neither **Assertions:** nor **Expected behavior:**"
        raise Unassessable(f"{path}:{section.line} is in no known shape: {problem}")
    return SpecCase(section.title, section.text.strip().removesuffix("---").strip(), checks)


def _checks(labelled: list[tuple[str, str]], word: str) -> list[Check]:
    lists = [(label, text) for label, text in labelled if word in label.lower()]
    return [
        Check(item, label if len(lists) > 1 else "")
        for label, text in lists
        for item in list_items(text) or [" ".join(text.strip().removesuffix("---").split())]
        if item
    ]
