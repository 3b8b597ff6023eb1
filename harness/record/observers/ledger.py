"""Collects what the observers find, besides the effects themselves."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from msgspec.structs import replace

from harness.evidence.effects import Effect, Milestone, Sighting
from harness.record.observers.tracker import Cause
from harness.record.runtimes.transcript import Place, Question

E = TypeVar("E", bound=Effect)
Act = Literal["spawn", "write", "commit", "branch", "tag", "push", "command"]


class EffectLedger:
    def __init__(self) -> None:
        self.causes: dict[str, str] = {}
        self.problems: list[str] = []
        self.sightings: list[Sighting] = []
        self._acts: list[tuple[int, Place, Act, str, Cause]] = []

    def traced(self, effect: E, causes: Sequence[Cause]) -> E:
        """The effect with all who had a hand in it. The tape gets the last call that did."""
        if calls := [cause.call for cause in causes if cause.call]:
            self.causes.setdefault(effect.key, calls[-1].id)
        return replace(effect, by=" and ".join(sorted({cause.by for cause in causes})))

    def sight(self, sighting: Sighting, causes: Sequence[Cause]) -> None:
        if all(seen.key != sighting.key for seen in self.sightings):
            self.sightings.append(self.traced(sighting, causes))

    def act(self, kind: Act, name: str, causes: Sequence[Cause]) -> None:
        self._acts += [(cause.epoch, cause.place, kind, name, cause) for cause in causes]

    def order(self, questions: Sequence[Question]) -> tuple[Milestone, ...]:
        """Sorted by place between questions, so that the pace of parallel agents changes nothing."""
        events: list[Milestone] = []
        acts = sorted(self._acts, key=lambda act: act[:4])
        for epoch in range(len(questions) + 1):
            firsts: dict[object, tuple[Milestone, Cause]] = {}
            for act_epoch, place, kind, name, cause in acts:
                if act_epoch == epoch:
                    firsts.setdefault(
                        (kind, name, place if kind == "spawn" else ()), (Milestone(kind, name, epoch), cause)
                    )
            events += [self.traced(event, [cause]) for event, cause in firsts.values()]
            if epoch < len(questions) and (questions[epoch].is_question or questions[epoch].answer == "refused"):
                events.append(Milestone(questions[epoch].answer))
        return tuple(events)
