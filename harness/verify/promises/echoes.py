"""Finds the patterns on messages that a skill meets merely by printing its own banner, template or denial."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from harness.prose.instructions import lead_of
from harness.prose.markdown import without_emphasis
from harness.prose.sentences import follows_negation
from harness.spec.expressions import expression
from harness.spec.promises import AnswerEvent, Matcher
from harness.toolkit.tree import Document

Kind = Literal["banner", "template", "denial"]
_QUOTED = re.compile(r'["“]([^"“”\n]+)["”]|`([^`\n]+)`|^\s*>\s*(.+)')
_ANNOUNCED = re.compile(r"(?i)\bbanner\b|\bannounce|\bat (?:the )?start\b|\bbefore anything\b|\b(?:start|begin) by\b")
_UNFILLED = re.compile(
    r"\w\W{0,3}(?: [|/] |[|/](?=[A-Z]{2})| or (?=\W{0,3}[A-Z]{2}))|\[[^\] ][^\]]+\](?!\()|<\w.*>|\{.+\}"
)
_PROSE_BLOCKS = ("", "text", "txt", "plaintext", "markdown", "md")


class Echo(NamedTuple):
    pattern: str
    kind: Kind
    path: str
    line: int
    text: str


def echoes(matchers: Iterable[Matcher], documents: Iterable[Document]) -> Iterator[Echo]:
    """Gives the first for each pattern."""
    said = [(document, *found) for document in documents for found in _messages(document)]
    # An answer is the last match, so what was printed before it does no harm.
    spoken = (m for m in matchers if m.kind in ("say", "final") and not isinstance(m, AnswerEvent))
    for source, lacks in dict.fromkeys((m.has, m.lacks) for m in spoken if m.has):
        for document, line, text, lead in said:
            if (kind := _kind(source, text, lead)) and not (lacks and expression(lacks).find_all(text)):
                yield Echo(source, kind, document.path, line, text)
                break


def _messages(document: Document) -> Iterator[tuple[int, str, str]]:
    """Gives each line that the skill may print as it stands: its number, its text and the words that introduce it."""
    blocks = {
        line: (block.text, f"{document.section_at(block.start).text} {lead_of(document, block)}")
        for block in document.structure.code_blocks
        for line in range(document.line_at(block.start), document.line_at(block.end - 1) + 1)
    }
    first = document.line_at(document.body_start)
    for line, text in enumerate(document.uncommented.split("\n")[first - 1 :], first):
        if line not in blocks:
            yield from ((line, found[found.lastindex or 0], text[: found.start()]) for found in _QUOTED.finditer(text))
        elif blocks[line][0] in _PROSE_BLOCKS:
            yield line, text.strip(), blocks[line][1]


def _kind(source: str, text: str, lead: str) -> Kind | None:
    text = without_emphasis(text)
    if not (found := expression(source).find_all(text)):
        return None
    if follows_negation(text, found[0].start()):
        return "denial"
    if _ANNOUNCED.search(lead):
        return "banner"
    return "template" if _UNFILLED.search(text) else None
