"""What the judge is asked, and the checks that its answers must pass."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec

from harness.digests import value_digest
from harness.evidence.judgements import NOT_ASSESSED, Citation, Mode, Ruling, judgement_path
from harness.grade.triggers import Trigger
from harness.toolkit.model import Component

READINGS: tuple[Mode, ...] = ("spec", "category", "triggers", "axes")
"""The modes in which the judge reads an item's text, and no run."""

NOBODY = "(none)"
"""The vote for a prompt that no description fits."""


# Every item is shown the project's instructions, and each of its modes the same files.
_text_digest = lru_cache(maxsize=256)(value_digest)


BANDS = {
    "skill": {
        "S3": (
            "Behaviour. Would following these instructions in the typical case give what the skill promises? "
            "5: nothing to guess, clear points to stop, no loopholes. 4: one step relies on something unsaid. "
            "3: several steps are vague. 2: steps conflict, or a failure that it mentions isn't handled. "
            "1: it has goals but no steps. 0: it would produce the wrong thing."
        ),
        "S6": (
            "Fit. Beside its siblings' descriptions, does the skill have a job of its own? "
            "5: one needed job, shared with none. 4: a slight overlap, which exclusions settle. "
            "3: some request could go to it or to a sibling. 2: it mostly repeats a sibling. "
            "1: it repeats a sibling and excludes nothing. 0: a sibling covers it whole, or no request leads to it."
        ),
    },
    "agent": {
        "A1": (
            "Role. Beside its siblings' descriptions, how clear are the agent's bounds? "
            "5: one job of its own, which a sentence states. 4: the description claims more than the body does. "
            "3: it overlaps one sibling. 2: two agents would take the same kind of work. "
            "1: only examples show its scope. 0: it is redundant, or has no bounds."
        ),
        "A6": (
            "Prompt. How well does the body instruct? "
            "5: a clear persona, likely excuses answered, nothing vague. 4: one vague phrase. "
            "3: a clear role with no guardrails. 2: a general helper. 1: it contradicts itself. 0: it gives no role."
        ),
    },
}


SHORTEST_QUOTE = 8
LONGEST_TEXT = 1000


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
        asked = value_digest([self.questions, self.background], keep_order=True)
        return dict(sorted(shown.items())) | {"(questions)": asked}


class Rejection(StrEnum):
    MALFORMED = "the answer was malformed"
    UNANSWERED = "it wasn't answered exactly once"
    VERDICT = "the verdict wasn't one of those offered"
    PATH = "the cited path isn't an exhibit that can support this verdict"
    SHORT = "the quotation was too short to be evidence"
    QUOTE = "the quotation isn't at the cited line"


class _Given(msgspec.Struct):
    id: str
    path: str
    line: int
    quote: str
    reason: str
    verdict: str
    fix: str


class _Reply(msgspec.Struct):
    answers: list[_Given]


def verify(text: str, assignment: Assignment, questions: list[Criterion], vote: int) -> dict[str, Ruling | Rejection]:
    try:
        given = msgspec.json.decode(text, type=_Reply).answers
    except (ValueError, RecursionError):
        return {question.id: Rejection.MALFORMED for question in questions}
    matching = {question.id: [answer for answer in given if answer.id == question.id] for question in questions}
    return {
        id_: _verified(found[0], assignment, vote) if len(found) == 1 else Rejection.UNANSWERED
        for id_, found in matching.items()
    }


def _verified(given: _Given, assignment: Assignment, vote: int) -> Ruling | Rejection:
    # A gateway may not enforce the schema.
    offered = {verdict.lower(): verdict for verdict in assignment.verdicts}
    verdict = given.verdict if given.verdict in assignment.verdicts else offered.get(given.verdict.lower())
    if verdict is None:
        return Rejection.VERDICT
    citation = None if verdict in (NOT_ASSESSED, NOBODY) else _citation(given, verdict, assignment)
    if isinstance(citation, Rejection):
        return citation
    return Ruling(given.id, verdict, given.reason[:LONGEST_TEXT], citation, given.fix[:LONGEST_TEXT], vote)


def _citation(given: _Given, verdict: str, assignment: Assignment) -> Citation | Rejection:
    exhibits = [e for e in assignment.exhibits if e.path == given.path]
    if assignment.mode == "triggers":
        exhibits = [exhibit for exhibit in exhibits if exhibit.name == verdict]
    if not exhibits:
        return Rejection.PATH
    quote = " ".join(given.quote.split())
    return _flaw(exhibits[0], given.line, quote) or Citation(given.path, given.line, quote[:LONGEST_TEXT])


def _flaw(exhibit: Exhibit, line: int, quote: str) -> Rejection | None:
    """The quotation starts on the line, and may run on past it. White space doesn't count."""
    lines, index = exhibit.text.split("\n"), line - exhibit.first_line
    if not 0 <= index < len(lines):
        return Rejection.QUOTE
    own = " ".join(lines[index].split())
    # In bytes, as a few characters of Chinese or Korean say as much as a few words.
    if (len(quote.encode()) < SHORTEST_QUOTE and quote != own) or not any(map(str.isalnum, quote)):
        return Rejection.SHORT
    return None if 0 <= " ".join(" ".join(lines[index:]).split()).find(quote) < len(own) else Rejection.QUOTE
