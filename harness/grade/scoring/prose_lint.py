"""Lines that tell the model nothing, or advise where they should instruct."""

import re
from collections.abc import Iterator

from harness.grade.scoring.model import Weakness
from harness.toolkit.document import Document

_EMPTY = ("tells the model nothing to do", "Say what to do or check, or cut it.")
_SOFT = ("advises where it should instruct", "Make it a command, with its condition.")
_PHRASES = {
    **dict.fromkeys(("clean code", "best practices", "be careful", "be thorough"), _EMPTY),
    **dict.fromkeys(("is recommended", "may want to", "should generally", "good idea"), _SOFT),
}
_QUOTED = re.compile(r"\s*(?:[#>|]|(?:[-*+] )?\[[^\]]*\]\([^)]*\)\s*$)")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)] ")
_CONCRETE = re.compile(r"[`/\d]|\b(?:Bash|Grep|Glob|AskUserQuestion|(?:Read|Write|Edit|Agent|Task) tool)\b")


def lint(document: Document) -> Iterator[Weakness]:
    found: dict[int, str] = {}
    for phrase in _PHRASES:
        for offset in document.find(phrase):
            if _is_vague(document, offset):
                found.setdefault(document.line_at(offset), phrase)
    for line, phrase in sorted(found.items()):
        problem, fix = _PHRASES[phrase]
        yield Weakness(document.path, line, f'"{phrase}" {problem}', fix)


def _is_vague(document: Document, offset: int) -> bool:
    if offset < document.frontmatter.end or document.text[offset - 1 : offset].isalpha():
        return False
    line = document.line_text(document.line_at(offset))
    if _QUOTED.match(line) or _CONCRETE.search(_LIST_NUMBER.sub("", line)):
        return False
    return not document.in_code_block(offset) and not document.in_comment(offset)
