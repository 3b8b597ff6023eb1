"""The repair that puts a frontmatter value in quotes."""

import re

from harness.toolkit.document import Document
from harness.toolkit.markdown import Span


def quoting(document: Document, line: int, key: str) -> tuple[Span, ...]:
    """There is none for a value of several lines, or one whose meaning quotes may change."""
    entry = re.fullmatch(rf"{re.escape(key)}:[ \t]+(\S.*?)[ \t]*", document.line_text(line))
    following = (document.line_text(number) for number in range(line + 1, line + 20))
    goes_on = not re.match(r"[\w-]+:|---|#", next((text for text in following if text.strip()), ""))
    if not key or not entry or goes_on or "---" in entry[1] or not entry[1].isprintable():
        return ()
    value, start = entry[1], document.offset_of(line) + entry.start(1)
    if (
        value[0] in "|>"
        or (value[0] in "\"'" and value[-1] == value[0])
        or (value[0] == "[" and "tools" in key.lower())
    ):
        return ()
    if "'" not in value and ('"' in value or "\\" in value):
        return (Span(start, start + len(value), f"'{value}'"),)
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return (Span(start, start + len(value), f'"{escaped}"'),)
