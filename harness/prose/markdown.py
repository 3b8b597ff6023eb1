"""The structure of Markdown, with positions. The only module that knows the parser."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from textwrap import dedent
from typing import Any, NamedTuple

from stringzilla import Str

from harness.prose.lazy_regex import regex

BULLET = r"(?:[-*+]|\d+[.)])"
"""The mark that opens a list item, as part of a regular expression."""
_ITEM_MARK = regex(rf"\A\s*{BULLET}\s*(?:\[[ xX]\])?")
_EMPHASIS = regex(
    r"`+([^`\n]*)`+|(\*{1,3})(?=[^\s*])(.{0,500}?[^\s*])\2|(?<!\w)(_{1,3})(?=[^\s_])(.{0,500}?[^\s_])\4(?!\w)"
    r"|(?<! ) +(?=\n)"
)
_WORDING = regex(r"\n[ \t>]+|([^\s*_`])")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_FENCED = regex(r"\n(```|~~~)(?:.*\n)+?\1")


class Span(NamedTuple):
    """Offsets count characters."""

    start: int
    end: int
    text: str = ""


class Structure(NamedTuple):
    code_blocks: list[Span]
    """Each with its info string, such as `sh`."""
    code_spans: list[Span]
    headings: list[Span]
    """Each with its text, less the markup."""
    links: list[Span]
    """Links and images, each with its destination."""


def covering(spans: Sequence[Span], offset: int) -> Span | None:
    """`spans` are in order, and don't overlap."""
    index = bisect_right(spans, offset, key=lambda span: span.start)
    return spans[index - 1] if index and offset < spans[index - 1].end else None


def parse_markdown(text: str, start: int = 0) -> Structure:
    """The structure of `text` from `start` on."""
    body = text[start:]
    blocks, codes, headings, links = found = [list[Span]() for _ in range(4)]
    title: list[str] | None = None
    for event, place in _events(body):
        if type(event) is not dict:
            continue
        if "Text" in event:
            if title is not None:
                title.append(event["Text"])
        elif "Code" in event:
            codes.append(Span(place["start"], place["end"], event["Code"]))
            if title is not None:
                title.append(event["Code"])
        elif type(tag := event.get("Start")) is dict:
            if link := tag.get("Link") or tag.get("Image"):
                scheme = "mailto:" if link["link_type"] == "Email" else ""
                links.append(Span(place["start"], place["end"], scheme + link["dest_url"]))
            elif block := tag.get("CodeBlock"):
                blocks.append(Span(place["start"], place["end"], "" if block == "Indented" else block["Fenced"]))
            elif "Heading" in tag:
                title = []
        elif title is not None and type(tag := event.get("End")) is dict and "Heading" in tag:
            headings.append(Span(place["start"], place["end"], "".join(title)))
            title = None
    offsets = _character_offsets(body, start, found)
    return Structure(*([Span(offsets[a], offsets[b], label) for a, b, label in spans] for spans in found))


def _character_offsets(body: str, start: int, found: list[list[Span]]) -> dict[int, int]:
    """The parser counts bytes."""
    data = body.encode()
    offsets, previous = {0: start}, 0
    for offset in sorted({offset for spans in found for span in spans for offset in span[:2]}):
        offsets[offset] = offsets[previous] + len(data[previous:offset].decode())
        previous = offset
    return offsets


class Markdown:
    """A text whose lines end in LF. Each view of it is worked out on first use, and offsets count characters."""

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def body_start(self) -> int:
        """The offset after any frontmatter."""
        return 0

    @cached_property
    def structure(self) -> Structure:
        """The costly view: look for a candidate in the text first."""
        return parse_markdown(self.text, self.body_start)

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

    @cached_property
    def _searched(self) -> Str:
        """`check` searches each text for a hundred words, which this does seven times as fast as `str`."""
        return Str(self.folded)

    def find(self, *words: str) -> list[int]:
        """The offsets of each lower-case ASCII word in turn, in any case. Far quicker than a regular expression."""
        offsets, find = [], self._searched.find
        for word in words:
            offset = find(word)
            while offset >= 0:
                offsets.append(offset)
                offset = find(word, offset + len(word))
        return offsets

    def has(self, *words: str) -> bool:
        """Whether one of these lower-case ASCII words is in it, in any case."""
        return any(map(self._searched.contains, words))

    def quoted(self, quote: str) -> Iterator[Span]:
        """Where these whole words stand, outside comments, whatever the white space and emphasis."""
        wanted, (letters, offsets) = wording(quote), self._wording
        for found in re.finditer(re.escape(wanted), letters) if wanted and wanted in letters else ():
            start, end = offsets[found.start()], offsets[found.end() - 1] + 1
            edges = (self.text[max(start - 1, 0) : start + 1], self.text[end - 1 : end + 1])
            if not any(len(edge) == 2 and edge.isascii() and edge.isalnum() for edge in edges):
                yield Span(start, end, self.text[start:end])

    @cached_property
    def _wording(self) -> tuple[str, Sequence[int]]:
        offsets = array("I", (found.start() for found in _WORDING.finditer(self.uncommented) if found[1]))
        return wording(self.uncommented), offsets

    def matches(self, pattern: re.Pattern[str], *first_words: str) -> list[re.Match[str]]:
        """The matches of a pattern that can only start at one of `first_words`."""
        return [match for offset in self.find(*first_words) if (match := pattern.match(self.text, offset))]

    def section_at(self, offset: int) -> Span:
        """From the heading above the offset to the next of any level, with that heading's text."""
        headings = self.structure.headings
        index = bisect_right(headings, offset, key=lambda heading: heading.start)
        above = headings[index - 1] if index else Span(0, 0)
        return above._replace(end=headings[index].start if index < len(headings) else len(self.text))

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


def wording(text: str) -> str:
    """A text less its white space and emphasis, by which two are compared."""
    return "".join(_WORDING.findall(text)).translate(_STRAIGHT)


def without_emphasis(text: str) -> str:
    """Drops backticks, the stars and underscores that come in pairs, and the spaces that break a line."""
    return _EMPHASIS.sub(lambda m: m[1] if m[1] is not None else without_emphasis(m[3] or m[5] or ""), text)


def without_bold(text: str) -> str:
    """Drops each `**` outside code and globs, paired or not."""
    return re.sub(r"(`[^`]*`|/\*\*/|\*\*/\*)|\*\*", r"\1", text)


def passages(text: str, start: int = 0) -> Iterator[tuple[Span, tuple[str, ...]]]:
    """Each run of prose outside code blocks, with the names of the blocks around it, the outermost first."""
    body, blocks, runs, is_open = text[start:], list[str](), list[tuple[Span, tuple[str, ...]]](), False
    for event, place in _events(body):
        kind, tag = next(iter(event.items())) if type(event) is dict else (event, None)
        name = next(iter(tag)) if type(tag) is dict else tag
        if kind in ("Start", "End") and name not in ("Emphasis", "Strong", "Link", "Image"):
            blocks, is_open = [*blocks, str(name)] if kind == "Start" else blocks[:-1], False
        elif kind != "Rule" and "CodeBlock" not in blocks:
            first = runs.pop()[0] if is_open else Span(place["start"], place["end"])
            runs.append((Span(first.start, max(first.end, place["end"])), tuple(blocks)))
            is_open = True
    offsets = _character_offsets(body, start, [[span for span, _ in runs]])
    for (begin, end, _), around in runs:
        yield Span(offsets[begin], offsets[end], text[offsets[begin] : offsets[end]]), around


def list_items(text: str) -> list[str]:
    """The top-level items, each on one line with all that stands under it but fenced code."""
    items = (_FENCED.sub("", item) for item in _outermost(text, "Item"))
    lines = (_ITEM_MARK.sub("", item).split("\n") for item in items)
    return [joined for item in lines if (joined := " ".join(filter(None, map(str.strip, item))))]


def table_rows(text: str) -> list[list[str]]:
    """The cells of each row below a table's header, as they are written."""
    rows = (re.split(r"(?<!\\)\|", row.strip().strip("|")) for row in _outermost(text, "TableRow"))
    return [[cell.strip().replace("\\|", "|") for cell in row] for row in rows]


def _outermost(text: str, tag: str) -> Iterator[str]:
    """The source of each block of one kind that is within no other of that kind."""
    body = dedent(text)  # or an indented list would be code
    data, end = body.encode(), 0
    for event, place in _events(body):
        if event == {"Start": tag} and place["start"] >= end:
            end = place["end"]
            yield data[place["start"] : end].decode()


def _events(text: str) -> Iterable[tuple[Any, Any]]:
    import pyromark

    return pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES)
