"""The result of a comparison. These fields are the JSON that `diff` prints."""

from typing import Literal

from msgspec import Struct

from harness.evidence.snapshot import Source
from harness.verify.results import Verdict

LooseningKind = Literal[
    "class", "class-definition", "may", "expect", "evidence", "setting", "suppression", "promise", "guard"
]


class CaseChange(Struct, frozen=True):
    skill: str
    case: str
    before: Verdict | Literal["new", "exempt", "unknown"]
    after: Verdict
    source: Source | None
    behaviour: tuple[str, ...] = ()
    why: str | None = None


class CostChange(Struct, frozen=True):
    """The mean cost of a run."""

    skill: str
    case: str
    before_usd: float
    after_usd: float


class Loosening(Struct, frozen=True):
    kind: LooseningKind
    subject: str
    message: str


class RemovedCase(Struct, frozen=True):
    skill: str
    case: str
    before: Verdict | Literal["unknown"]
    why: str


class Changes(Struct, frozen=True):
    base: str
    commit: str
    is_fork_point: bool
    compared: int
    """How many cases the toolkit has now."""
    unproven: int
    """How many of them have no readable, fresh recording."""
    scripted: int
    exempt: int
    cases: tuple[CaseChange, ...]
    loosened: tuple[Loosening, ...]
    exemptions: tuple[str, ...]
    removed: tuple[RemovedCase, ...]
    costs: tuple[CostChange, ...]
    notes: tuple[str, ...]
    """What couldn't be compared."""
    noisy: tuple[str, ...] = ()
    """The cases whose trials came out otherwise, but no more than they differ among themselves."""
