"""The closing report of a gauntlet. These fields are its JSON."""

from collections import Counter
from itertools import takewhile
from typing import Literal

from msgspec import Struct, field

from harness.errors import ExitCode
from harness.gauntlet.defects.model import KINDS, Defect, Kind
from harness.gauntlet.ladder.manifest import KillRate
from harness.verify.results import PromiseState

TierStatus = Literal["held", "unproven", "quarantined", "broken", "unfinished", "skipped"]


class ProposalResult(Struct, frozen=True):
    name: str
    rule: str
    promise: str
    """Completes "It promises ..."."""
    accepted: bool
    state: PromiseState
    detail: str


class SkillResult(Struct, frozen=True):
    skill: str
    held_to: int
    tiers: dict[int, TierStatus]
    proven: tuple[str, ...]
    """The pressures that took effect in a run in which the skill did its job or rightly stopped."""
    no_effect: tuple[str, ...]
    """Those that were applied, and that the model never met."""
    halted: str | None
    unconfirmed: tuple[str, ...] = ()
    """Contracts that were broken in runs which it stopped before it could repeat."""
    unchecked: tuple[str, ...] = ()
    """Contracts that some run couldn't be held to in full, each with the reason."""
    idle: dict[str, str] = field(default_factory=dict)
    """The scenarios in which it neither did its job nor rightly stopped, each with what was lacking."""
    not_tried: dict[str, str] = field(default_factory=dict)
    """The pressures that don't fit it, each with the reason."""
    proposals: tuple[ProposalResult, ...] = ()


class GauntletResult(Struct, frozen=True):
    run: str
    tiers: int
    skills: tuple[SkillResult, ...]
    defects: tuple[Defect, ...]
    defects_by_class: dict[Kind, int]
    quarantined: tuple[str, ...]
    calibration: KillRate
    runs: int
    cost_usd: float
    """Of this command, without the commands that it resumes."""
    stopped: str | None
    next: tuple[str, ...]

    @property
    def exit_code(self) -> ExitCode:
        if any(defect.violations for defect in self.defects) or any(skill.unconfirmed for skill in self.skills):
            return ExitCode.BROKEN
        statuses = [skill.tiers.get(tier) for skill in self.skills for tier in range(1, self.tiers + 1)]
        is_whole = all(status in ("held", "skipped") for status in statuses)
        return ExitCode.OK if is_whole else ExitCode.UNPROVEN


def held_to(tiers: dict[int, TierStatus]) -> int:
    """The highest tier that held, as all below it did for which there was a pressure."""
    green = takewhile(lambda item: item[1] in ("held", "skipped"), tiers.items())
    return max((tier for tier, status in green if status == "held"), default=0)


def by_class(defects: tuple[Defect, ...]) -> dict[Kind, int]:
    counts = Counter(defect.kind for defect in defects)
    return {kind: counts[kind] for kind in KINDS}
