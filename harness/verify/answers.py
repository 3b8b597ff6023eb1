"""Reads what a skill concluded from its messages to the user."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.console import shortened
from harness.evidence.events import Said, of_kind
from harness.evidence.snapshot import Run
from harness.prose.markdown import without_emphasis
from harness.spec.expressions import TooSlow, expression
from harness.toolkit.casebook import Case


class Conclusion(NamedTuple):
    text: str
    message: Said
    is_sure: bool
    """False if a later match could be in text that the record lacks."""


def conclusion(run: Run, find: str) -> Conclusion | None:
    """The last match of `find`, or its first group that matched. It may raise `TooSlow`."""
    is_sure = True
    for message in reversed([said for said in of_kind(run.tape.events, Said) if "/" not in said.call]):
        is_sure &= not message.cut
        text = message.text.replace("\r\n", "\n")
        # The plain form comes first, or `**Verdict:** PASS` would lose to an earlier, unmarked match.
        for form in (without_emphasis(text), text):
            for match in reversed(expression(find).find_all(form)):
                found = next(filter(None, match.groups() or [match[0]]), "")
                if words := " ".join(without_emphasis(found).split()):
                    return Conclusion(words, message, is_sure)
    return None


def is_same_answer(one: str, other: str) -> bool:
    return without_emphasis(one).casefold().split() == without_emphasis(other).casefold().split()


def answer_of(run: Run, case: Case) -> str | None:
    """A run's answer. None if it gave none, or if its case has no `answer`."""
    with suppress(TooSlow):
        if case.spec.answer and (found := conclusion(run, case.spec.answer.find or "")):
            return found.text
    return None


def answers_in_words(answers: Sequence[str | None]) -> str:
    """Words the answers of a case's trials."""
    counts = Counter(shortened(answer, 100) if answer else "nothing" for answer in answers)
    if len(counts) == 1:
        return next(iter(counts))
    return f"{', '.join(f'{answer} in {count}' for answer, count in counts.most_common())} of {len(answers)} trials"
