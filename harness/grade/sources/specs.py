"""Test specs: static assertions, cases and protocol lines, in Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.grade.items import Unassessable
from harness.grade.sources.sections import Section, list_items, sections
from harness.toolkit.document import Document

_CASE = re.compile(r"case\s+\w+", re.I)
# The colon may stand inside or outside the bold, and after a parenthesis.
_LABEL = re.compile(r"\n\*\*([^*\n]+?)(?::\*\*|\*\*(?: \([^)\n]*\))?:)")
_BARE_LABEL = re.compile(r"^(\*\*(?:assertions|expected)[^*:\n]*\*\*)[ \t]*$", re.I | re.M)


class Assertion(NamedTuple):
    text: str
    variant: str = ""
    """The label above it, where a case has several lists."""


class SpecCase(NamedTuple):
    title: str
    text: str
    checks: list[Assertion]


class Spec(NamedTuple):
    static: list[str]
    cases: list[SpecCase]
    protocol: list[str]


def parse_spec(document: Document) -> Spec:
    if document.problem:
        raise Unassessable(f"{document.path} can't be read: {document.problem}")
    parts = sections(document)
    case_parts = list(_case_sections(parts))
    cases = [_case(document.path, part) for part in case_parts]
    if not cases:
        raise Unassessable(f"{document.path} is in no known shape: it has no `### Case N: title` heading")
    static, protocol = (_listed(parts, title, case_parts) for title in ("static assertions", "protocol compliance"))
    return Spec(static, cases, protocol)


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
    return any(label.lower().startswith(("assertions", "expected")) for label, _ in _labelled(part.own_text))


def _labelled(text: str) -> list[tuple[str, str]]:
    """Each label, with the text under it. One that heads a list of checks needs no colon."""
    _, *pieces = _LABEL.split(_BARE_LABEL.sub(r"\1:", text))
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def _listed(parts: list[Section], title: str, cases: list[Section]) -> list[str]:
    """A case may stand under that heading, and its lists are its own."""
    items = []
    for part in (part for part in parts if part.title.lower().startswith(title)):
        of_cases = {line for case in cases if case.line > part.line for line, _ in _lines(case)}
        items += list_items("\n".join(text for line, text in _lines(part) if line not in of_cases))
    return items


def _lines(part: Section) -> Iterator[tuple[int, str]]:
    return enumerate(part.text.split("\n"), part.line)


def _case(path: str, section: Section) -> SpecCase:
    labelled = _labelled(section.text)
    checks = _checks(labelled, "assertions") or _checks(labelled, "expected")
    if not checks:
        problem = f"`{section.title}` has neither **Assertions:** nor **Expected behavior:**"
        raise Unassessable(f"{path}:{section.line} is in no known shape: {problem}")
    return SpecCase(section.title, section.text.strip().removesuffix("---").strip(), checks)


def _checks(labelled: list[tuple[str, str]], word: str) -> list[Assertion]:
    lists = [(label, text) for label, text in labelled if word in label.lower()]
    return [
        Assertion(item, label if len(lists) > 1 else "")
        for label, text in lists
        for item in list_items(text) or [" ".join(text.strip().removesuffix("---").split())]
        if item
    ]
