"""Names in a table's column that is headed `subagent_type`."""

import re
from collections.abc import Iterator

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex

_LONGEST_HEADER = 500
_HEADER = regex(r"subagent[_ -]type[`* ]*+(?:\|.{0,500})?\n[ \t]*+\|?[ :]*+-[ :|-]*+\n", re.I)
_ROW = regex(r".*\|.*\n?")
_CELL = regex(r"(?:\\.|[^|\n])*+\|")
_NAMES = regex(
    r"[ ,/+*]*+(?:(?:and|or) )?(?P<quote>[`\"']{1,2})?(?P<name>\w(?:[\w:-]{0,120}\w)?)"
    r"(?(quote)[`\"']+|\**(?= *(?:\||\n|\Z)))"
)


def names_in_column(document: Document) -> Iterator[re.Match[str]]:
    """A name is in quotes or backticks, or has its cell to itself."""
    text, end = document.text, 0
    for header in document.matches(_HEADER, "subagent"):
        line_start = text.rfind("\n", max(header.start() - _LONGEST_HEADER, 0), header.start()) + 1
        before = text[line_start : header.start()]
        if header.start() < end or before.rpartition("|")[2].strip("`* "):
            continue
        end = header.end()
        while row := _ROW.match(text, end):
            yield from _names_in_cell(row, before.count("|"))
            end = row.end()


def _names_in_cell(row: re.Match[str], bars_before: int) -> Iterator[re.Match[str]]:
    offset = row.start()
    for _ in range(bars_before):
        if not (cell := _CELL.match(row.string, offset, row.end())):
            return
        offset = cell.end()
    while name := _NAMES.match(row.string, offset, row.end()):
        yield name
        offset = name.end()
