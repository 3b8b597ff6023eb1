"""What the page shows of a skill's text: its lines, with each instruction marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from harness.toolkit.model import Component
from harness.toolkit.tree import Document
from harness.verify.instructions import Covered


class SourceLine(NamedTuple):
    number: int
    parts: list[tuple[str, str]]
    """Each stretch of its text, with the state of the instruction that it belongs to, if any."""
    ending: list[Covered]
    """The instructions that end in it."""


@dataclass(frozen=True)
class SourceView:
    document: Document
    instructions: Sequence[Covered]
    readers: Sequence[Component]

    @property
    def anchor(self) -> str:
        return f"text/{quote(self.document.path)}"

    @property
    def lines(self) -> Iterator[SourceLine]:
        text, waiting, offset = self.document.text, list(reversed(self.instructions)), 0
        for number, own in enumerate(text.removesuffix("\n").split("\n"), 1):
            line, end = SourceLine(number, [], []), offset + len(own)
            while waiting and waiting[-1].instruction.start < end:
                covered = waiting[-1]
                start, stop = max(covered.instruction.start, offset), min(covered.instruction.end, end)
                line.parts.extend([(text[offset:start], ""), (text[start:stop], covered.state)])
                offset = max(stop, offset)
                if covered.instruction.end > end:
                    break
                line.ending.append(waiting.pop())
            line.parts.append((text[offset:end], ""))
            offset = end + 1
            yield line
