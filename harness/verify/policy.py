"""Holds what one case is held to: its allowances, its promises and what it may ignore."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from harness.evidence.normalise import Noise
from harness.evidence.snapshot import Run, Watch, unwatched
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.patterns import Paths, Places
from harness.spec.promises import Promises
from harness.toolkit.casebook import Case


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
    has_loop: Callable[[], bool] = lambda: True
    """Whether the skill's texts speak of a loop."""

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
