"""Holds the judge's answers against the files. Only an answer that passes is kept."""

from enum import StrEnum

import msgspec

from harness.evidence.judgements import NOT_ASSESSED, Citation, Ruling
from harness.grade.judging.model import NOBODY, Assignment, Criterion, Exhibit

SHORTEST_QUOTE = 8
LONGEST_TEXT = 1000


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
