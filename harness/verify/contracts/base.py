"""What a contract is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from harness.evidence.effects import Effect, FileChange
from harness.evidence.events import Event
from harness.evidence.normalise import Noise
from harness.evidence.snapshot import ESSENTIAL, Run, Watch, unwatched
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.patterns import Paths, Places
from harness.spec.promises import Promises
from harness.toolkit.casebook import Case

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


@dataclass(frozen=True)
class Unchecked:
    why: str


Findings = Iterator[Violation | Unchecked]


@dataclass(frozen=True)
class Opinion:
    """A model's judgement of whether a `judged` promise holds for one run."""

    holds: bool | None
    """None if the judgement settles nothing."""
    reason: str
    """With its quotations from the tape."""


@dataclass(frozen=True)
class Policy:
    """What one case is held to."""

    may: May
    ignore: tuple[str, ...]
    programs: Programs
    is_named: Callable[[str], bool]
    """Whether the skill, or one that it loaded, names this agent."""
    is_agent: Callable[[str], bool]
    """Whether a name or a glob can fit any agent."""
    promises: Promises = ()
    subject: str = ""
    """The name of the skill under test."""
    is_excerpt: bool = False
    """The run may go on beyond its record, as in a transcript. So an unmet `must` is unchecked."""
    case: Case | None = None
    """None for a run that no case describes, as in a transcript."""
    opinions: Mapping[str, Opinion] = field(default_factory=dict)
    """The stored judgements of this run, by the statement of each `judged` promise."""
    gates_opinions: bool = True
    is_skill: Callable[[str], bool] = bool
    is_own_file: Callable[[str], bool] = bool
    """Whether the skill brings a file of this base name."""

    def ignores(self, path: str) -> bool:
        return Paths.of(self.ignore).matches(path)

    def ignores_outside(self, path: str) -> bool:
        return Places.of(self.ignore).covers(path)

    def unwatched(self, needs: Iterable[Watch], run: Run) -> str | None:
        """Says which of the needs the run's record lacks, if any."""
        lead = "a transcript doesn't show" if self.is_excerpt else "nothing watched"
        return unwatched(needs, run.outcome.watched, lead)

    @property
    def noise(self) -> Noise:
        """Between a tape and its replay. They make the same calls, so even one that only reads tells something."""
        return Noise(self.ignores, self.ignores_outside)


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
