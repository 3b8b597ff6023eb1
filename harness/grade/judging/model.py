"""What the judge is asked."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from harness.evidence.judgements import Mode, digest, judgement_path
from harness.grade.sources.triggers import Trigger
from harness.toolkit.model import Component

READINGS: tuple[Mode, ...] = ("spec", "category", "triggers", "axes")
"""The modes in which the judge reads an item's text, and no run."""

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


class Criterion(NamedTuple):
    id: str
    group: str
    text: str


class JudgedTrial(NamedTuple):
    case: str
    number: int
    path: str


@dataclass(frozen=True)
class Assignment:
    component: Component
    mode: Mode
    exhibits: list[Exhibit]
    questions: list[Criterion]
    verdicts: tuple[str, ...]
    """The answers to choose from."""
    background: dict[str, str]
    """What the questions of each group assume. It can't be quoted as evidence."""
    votes: int = 1
    triggers: tuple[Trigger, ...] = ()
    trial: JudgedTrial | None = None

    @property
    def path(self) -> str:
        """Where its judgement is stored."""
        return self.trial.path if self.trial else judgement_path(self.component.key, self.mode)

    @property
    def inputs(self) -> dict[str, str]:
        """A digest of all that the judge sees. A description that merely moves in its file changes nothing."""
        shown = {f"(description of {e.name})" if e.name else e.path: _text_digest(e.text) for e in self.exhibits}
        if self.trial:
            return shown  # each statement is judged by itself, so a new one leaves the others fresh
        return dict(sorted(shown.items())) | {"(questions)": digest([self.questions, self.background])}


# Every item is shown the project's instructions, and each of its modes the same files.
_text_digest = lru_cache(maxsize=256)(digest)
