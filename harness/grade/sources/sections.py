"""Markdown as sections, lists and table rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.toolkit.document import Document

_HEADING = re.compile(r"\n(#{1,6})[ \t]+(.*)")
_ITEM = re.compile(r"( *)(?:[-*+]|\d+[.)])[ \t]+(?:\[[ xX]\][ \t]*)?(.*)")
_FENCED = re.compile(r"\n(```|~~~)(?:.*\n)+?\1")
_RULE = re.compile(r"[\s|:-]*")


class Section(NamedTuple):
    level: int
    title: str
    line: int
    text: str
    """Up to the next heading of the same or a higher level."""
    own_text: str
    """Up to the next heading of any level."""


def sections(document: Document) -> list[Section]:
    text = "\n" + document.text
    fenced = "```" in text or "~~~" in text
    headings = [
        match
        for match in _HEADING.finditer(text, document.frontmatter.end)
        if not (fenced and document.in_code_block(match.start())) and not document.in_comment(match.start())
    ]
    found = []
    following = dict.fromkeys(range(1, 7), len(text))
    for match in reversed(headings):
        level, start = len(match[1]), match.end()
        line = document.line_at(match.start())
        title = match[2].strip("#`* \t")
        found.append(Section(level, title, line, text[start : following[level]], text[start : following[6]]))
        following.update(dict.fromkeys(range(level, 7), match.start()))
    return found[::-1]


def list_items(text: str) -> list[str]:
    """The top-level items, each with all that is indented under it."""
    items: list[list[str]] = []
    margin: int | None = None
    for line in _FENCED.sub("", text).expandtabs(4).split("\n"):
        match = _ITEM.match(line)
        if match and (margin is None or len(match[1]) <= margin):
            margin = len(match[1])
            items.append([match[2].strip()])
        elif line.startswith(" ") and margin is not None:
            items[-1].append(line.strip())
        elif line:
            margin = None
    return [joined for item in items if (joined := " ".join(item).strip())]


def table_rows(text: str) -> Iterator[list[str]]:
    """The cells of each row below a table's header."""
    in_body = False
    for line in map(str.strip, text.split("\n")):
        if "|" not in line:
            in_body = False
        elif _RULE.fullmatch(line):
            in_body = in_body or "-" in line
        elif in_body:
            yield [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line.strip("|"))]
