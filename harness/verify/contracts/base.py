"""What a contract is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from harness.evidence.effects import Effect, FileChange
from harness.evidence.events import Event
from harness.evidence.snapshot import ESSENTIAL, Run, Watch
from harness.toolkit.casebook import Case
from harness.verify.policy import Policy

CHANGE_VERBS = {
    "added": "added",
    "removed": "removed",
    "content": "changed",
    "mode": "changed the mode of",
    "type": "changed the type of",
}


@dataclass(frozen=True)
class Violation:
    message: str
    effect: Effect | None = None
    event: Event | None = None
    """Given when the evidence is on the timeline. It says who did it, and in which call."""
    promise: str | None = None
    """Given when the user wrote the promise, and the message already names the call and the agent."""
    why: str | None = None
    cap: str | None = None
    """The key of `may` whose number was exceeded. The effect then only shows where that happened."""
    stored_promise: str | None = None
    """The `stored_sentence` of a promise under `promises`."""
    is_side_effect: bool = False
    """Another violation tells of the same act, as a commit does of the HEAD that it moved."""


@dataclass(frozen=True)
class Unchecked:
    why: str
    promise: str = ""
    """Given when the user wrote the promise. Completes "It promises ..."."""
    is_moot: bool = False


Findings = Iterator[Violation | Unchecked]


@dataclass(frozen=True)
class Contract:
    name: str
    promise: str
    """Completes "It promises ..."."""
    keys: tuple[str, ...]
    """The keys of `may` that it reads."""
    check: Callable[[Run, Policy], Iterable[Violation | Unchecked]]
    """Reports what it can see, whatever was watched."""
    needs: tuple[Watch, ...] = ESSENTIAL
    """What must have been watched before its silence means that it was kept."""
    binds: Callable[[Case], bool] = lambda case: not case.is_hook
    """Whether a case of this kind is held to it."""

    def judge(self, run: Run, policy: Policy) -> Findings:
        """The contract was kept if this yields nothing."""
        yield from self.check(run, policy)
        if why := run.outcome.unobserved.get(self.name) or policy.unwatched(self.needs, run):
            yield Unchecked(why)


def describe(change: FileChange) -> str:
    return f"{CHANGE_VERBS[change.change]} {change.path}"
