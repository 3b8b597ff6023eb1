"""Turns the votes on trigger cases into hits and, above the floor, precision and recall."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from harness.evidence.judgements import NOT_ASSESSED, Citation, Ruling, question_id
from harness.grade.sources.triggers import Floor, Trigger, floor_of


class Activation(Struct, frozen=True):
    floor: Floor
    cases: int
    hits: int
    """The cases that went the right way, whatever their source."""
    ambiguous: int
    unjudged: int
    precision: float | None = None
    """This and `recall` count only the cases from real use, and are None below the floor."""
    recall: float | None = None
    false_positives: int | None = None


class Ballot(NamedTuple):
    trigger: Trigger
    votes: list[Ruling]
    name: str

    @property
    def fault(self) -> str | None:
        return next((vote.reason for vote in self.votes if vote.fault), None)

    @property
    def won(self) -> bool:
        return 2 * sum(vote.verdict == self.name for vote in self.votes) > len(self.votes)

    @property
    def is_hit(self) -> bool:
        return not self.fault and self.won == self.trigger.should_win

    @property
    def is_ambiguous(self) -> bool:
        """A split among others, on a prompt that it should lose, says nothing about its own description."""
        named = {vote.verdict for vote in self.votes}
        return not self.fault and len(named) > 1 and (self.trigger.should_win or self.name in named)

    @property
    def verdict(self) -> str:
        return NOT_ASSESSED if self.fault else "FAIL" if not self.is_hit else "PARTIAL" if self.is_ambiguous else "PASS"

    @property
    def tally(self) -> list[tuple[str, int]]:
        return Counter(vote.verdict for vote in self.votes).most_common()

    @property
    def reason(self) -> str:
        votes = ", ".join(f"{name} {count}" for name, count in self.tally)
        wanted = f"It should {'win' if self.trigger.should_win else 'lose'} this {self.trigger.kind} case."
        return self.fault or f"{wanted} Votes: {votes}.{' Ambiguous.' if self.is_ambiguous else ''}"

    @property
    def citation(self) -> Citation | None:
        return next(vote.citation for vote in self.votes if vote.verdict == self.tally[0][0])


def ballots_of(name: str, triggers: tuple[Trigger, ...], answers: tuple[Ruling, ...]) -> list[Ballot]:
    votes: dict[str, list[Ruling]] = {}
    for answer in answers:
        votes.setdefault(answer.id, []).append(answer)
    return [Ballot(trigger, votes[question_id(trigger.prompt)], name) for trigger in triggers]


def activation_of(ballots: list[Ballot]) -> Activation:
    floor = floor_of([ballot.trigger for ballot in ballots])
    hits, ambiguous = sum(b.is_hit for b in ballots), sum(b.is_ambiguous for b in ballots)
    counts = (floor, len(ballots), hits, ambiguous, sum(bool(ballot.fault) for ballot in ballots))
    independent = [ballot for ballot in ballots if ballot.trigger.independent]
    if not floor.sufficient or any(ballot.fault for ballot in independent):
        return Activation(*counts)
    right = sum(ballot.won and ballot.trigger.should_win for ballot in independent)
    won, due = sum(ballot.won for ballot in independent), sum(ballot.trigger.should_win for ballot in independent)
    return Activation(*counts, right / won if won else 0.0, right / due, won - right)
