"""One text file of a toolkit. Each view of it is worked out on first use, and only once."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate

from harness.prose.markdown import Span, Structure, covering, parse_markdown
from harness.toolkit.frontmatter import Frontmatter, parse_frontmatter


@cache
def _shared_part(word: str) -> str:
    """Many of the words that are looked for hold one of these, and share one pass over the text for it."""
    return next((part for part in ("agent", "skill", "spawn", "s/") if part in word), word)


class Document:
    def __init__(self, path: str, text: str = "", problem: str | None = None) -> None:
        self.path = path
        self.text = text
        """With no BOM, and LF for each line ending. Offsets count its characters."""
        self.problem = problem
        """Why the file couldn't be read, in which case it has no text."""
        self.has_bom = False
        self.bad_byte: int | None = None
        """The offset of the first byte that isn't UTF-8. The text has U+FFFD in its place, as the model would see."""
        self._offsets: dict[str, list[int]] = {}
        self._counts: dict[str, int] = {}

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return parse_frontmatter(self.text)

    @cached_property
    def structure(self) -> Structure:
        """The costly view: look for a candidate in the text first."""
        return parse_markdown(self.text, self.frontmatter.end)

    @cached_property
    def comments(self) -> list[Span]:
        spans: list[Span] = []
        for start in self.find("<!--"):
            if (spans and start < spans[-1].end) or self.in_code(start):
                continue
            end = self.text.find("-->", start)
            if end < 0:
                break
            spans.append(Span(start, end + 3))
        return spans

    @cached_property
    def uncommented(self) -> str:
        """The text with spaces for its HTML comments, and so the same offsets."""
        parts, previous = [], 0
        for start, end, _ in self.comments:
            parts += [self.text[previous:start], re.sub(".", " ", self.text[start:end])]
            previous = end
        return "".join([*parts, self.text[previous:]])

    @cached_property
    def folded(self) -> str:
        """The text as lower-case ASCII, with the same offsets."""
        return self.text.encode("ascii", "replace").decode().lower()

    def find(self, word: str) -> Iterator[int]:
        """The offsets of a lower-case ASCII word, in any case. Far quicker than a regular expression."""
        part = _shared_part(word)
        if part not in self._offsets:
            self._offsets[part] = list(self._search(part))
        if word == part or not self._offsets[part]:
            return iter(self._offsets[part])
        shift, folded = word.index(part), self.folded
        return iter([at - shift for at in self._offsets[part] if at >= shift and folded.startswith(word, at - shift)])

    def _search(self, word: str) -> Iterator[int]:
        offset = self.folded.find(word)
        while offset >= 0:
            yield offset
            offset = self.folded.find(word, offset + len(word))

    def count(self, word: str) -> int:
        """How often a lower-case ASCII word is in it, in any case."""
        if word not in self._counts:
            self._counts[word] = self.folded.count(word)
        return self._counts[word]

    def matches(self, pattern: re.Pattern[str], *first_words: str) -> Iterator[re.Match[str]]:
        """The matches of a pattern that can only start at one of `first_words`."""
        for word in first_words:
            yield from filter(None, (pattern.match(self.text, offset) for offset in self.find(word)))

    def in_code_block(self, offset: int) -> bool:
        return covering(self.structure.code_blocks, offset) is not None

    def in_code(self, offset: int) -> bool:
        return self.in_code_block(offset) or covering(self.structure.code_spans, offset) is not None

    def in_comment(self, offset: int) -> bool:
        return covering(self.comments, offset) is not None

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """Its line and column, both counted from 1."""
        line = self.line_at(offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset_of(self, line: int) -> int:
        return self._line_starts[min(line, len(self._line_starts)) - 1]

    def line_text(self, line: int) -> str:
        return self._lines[line - 1] if 0 < line <= len(self._lines) else ""

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [offset + breaks for breaks, offset in enumerate(accumulate(map(len, self._lines), initial=0))]
