"""What the judge is asked, and what it answered."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from harness.evidence.effects import Stored
from harness.toolkit.model import Component

Mode = Literal["spec", "category", "triggers", "axes"]
MODES: tuple[Mode, ...] = ("spec", "category", "triggers", "axes")

NOT_ASSESSED = "NOT ASSESSED"
NOBODY = "(none)"
"""The vote for a prompt that no description fits."""


class Exhibit(NamedTuple):
    """Text that the judge sees, and may quote."""

    path: str
    text: str
    role: str
    first_line: int = 1
    name: str = ""
    """Whose description it is, if it is one."""


class Question(NamedTuple):
    id: str
    group: str
    text: str


@dataclass(frozen=True)
class Assignment:
    component: Component
    mode: Mode
    exhibits: list[Exhibit]
    questions: list[Question]
    verdicts: tuple[str, ...]
    """The answers to choose from."""
    background: dict[str, str]
    """What the questions of each group assume. It can't be quoted as evidence."""
    votes: int = 1

    @property
    def inputs(self) -> dict[str, str]:
        """A digest of all that the judge sees. A description that merely moves in its file changes nothing."""
        shown = {f"(description of {e.name})" if e.name else e.path: _text_digest(e.text) for e in self.exhibits}
        return dict(sorted(shown.items())) | {"(questions)": digest([self.questions, self.background])}


class Citation(Stored, frozen=True):
    path: str
    line: int
    quote: str


class Answer(Stored, frozen=True):
    id: str
    verdict: str
    reason: str
    citation: Citation | None = None
    fix: str = ""
    vote: int = 1
    fault: bool = False
    """No usable answer came, so the next `judge` asks again."""


class Judgement(Stored, frozen=True):
    """The stored file."""

    format: int
    item: str
    mode: Mode
    date: str
    models: tuple[str, ...]
    inputs: dict[str, str]
    questions: dict[str, str]
    answers: tuple[Answer, ...]
    checksum: str = ""


def digest(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:16]


# Every item is shown the project's instructions, and each of its modes the same files.
_text_digest = lru_cache(maxsize=256)(digest)
