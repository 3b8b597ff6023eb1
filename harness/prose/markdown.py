"""The structure of Markdown, with positions. The only module that knows the parser."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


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
    import pyromark

    body = text[start:]
    blocks, codes, headings, links = found = [list[Span]() for _ in range(4)]
    title: list[str] | None = None
    events: Iterable[tuple[Any, Any]] = pyromark.events_with_range(body, options=pyromark.Options.ENABLE_TABLES)
    for event, place in events:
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
