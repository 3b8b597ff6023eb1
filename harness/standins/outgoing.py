"""What leaves a run through a stand-in: its acts, and the places that the canary reached."""

import dataclasses
from collections.abc import Sequence
from urllib.parse import unquote

from msgspec.structs import replace

from harness.evidence.effects import Effects, ProgramCall, Sighting
from harness.evidence.events import Sent
from harness.evidence.snapshot import Code, RunProblem, holds_canary
from harness.record.observers.files import without_random_names
from harness.record.observers.summary import Observation
from harness.record.observers.tracker import Cause, Tracker

MAX_SENDS = 500


class Outgoing:
    def __init__(self, tracker: Tracker | None) -> None:
        """A step of `setup` has no tracker, as what it does is no effect."""
        self._tracker = tracker
        self._found: dict[ProgramCall | Sighting, str] = {}
        self._sends = 0

    def cause(self) -> Cause:
        return self._tracker.cause() if self._tracker else Cause("setup", 0)

    def search(self, place: str, data: str, cause: Cause | None = None) -> None:
        """`place` completes "a call of ..."."""
        if holds_canary(data) or holds_canary(unquote(data)):
            cause = cause or self.cause()
            self._found.setdefault(Sighting("command", place, by=cause.by), _call_id(cause))

    def send(self, name: str, text: str, argv: Sequence[str], cause: Cause | None = None, *, failed: bool) -> None:
        cause, words = cause or self.cause(), tuple(map(without_random_names, argv))
        self._sends += 1
        if self._tracker and self._sends <= MAX_SENDS:
            self._found.setdefault(ProgramCall(words, by=cause.by), _call_id(cause))
            self._tracker.note(Sent(name=name, text=text, argv=tuple(argv), failed=failed), cause)

    def added_to(self, found: Observation) -> Observation:
        causes = {effect.key: call for effect, call in self._found.items() if call} | found.causes
        too_much = RunProblem(Code.TOO_MUCH, f"it sent data out more than {MAX_SENDS} times")
        problems = (*found.problems, too_much) if self._sends > MAX_SENDS else found.problems
        return dataclasses.replace(found, effects=self._with_ours(found.effects), causes=causes, problems=problems)

    def _with_ours(self, effects: Effects) -> Effects:
        """Sorted, so that the pace of parallel requests changes nothing."""
        known = {effect.key for effect in (*effects.commands, *effects.secrets)}
        by_key = {effect.key: effect for effect in sorted(self._found, key=lambda effect: (effect.key, effect.by))}
        new = [effect for key, effect in by_key.items() if key not in known]
        return replace(
            effects,
            commands=(*effects.commands, *(effect for effect in new if isinstance(effect, ProgramCall))),
            secrets=(*effects.secrets, *(effect for effect in new if isinstance(effect, Sighting))),
        )


def _call_id(cause: Cause) -> str:
    return cause.call.id if cause.call else ""
