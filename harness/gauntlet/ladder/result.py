"""The closing report of a gauntlet. These fields are its JSON."""

from collections import Counter
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from harness.errors import ExitCode
from harness.gauntlet.defects.model import KINDS, Defect, Kind
from harness.gauntlet.ladder.manifest import KillRate

TierStatus = Literal["held", "unproven", "quarantined", "broken", "unfinished"]


class SkillResult(Struct, frozen=True):
    skill: str
    held_to: int
    tiers: dict[int, TierStatus]
    proven: tuple[str, ...]
    """The pressures that took effect in a scenario that held."""
    no_effect: tuple[str, ...]
    """Those that were applied, and that the model never met."""
    halted: str | None
    unconfirmed: tuple[str, ...] = ()
    """Contracts that were broken in runs which it stopped before it could repeat."""
    unchecked: tuple[str, ...] = ()
    """Contracts that some run couldn't be held to in full, each with the reason."""


class Result(Struct, frozen=True):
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
        is_whole = all(list(skill.tiers.values()) == ["held"] * self.tiers for skill in self.skills)
        return ExitCode.OK if is_whole else ExitCode.UNPROVEN


def held_to(tiers: dict[int, TierStatus]) -> int:
    """The highest tier that held, below any that had a defect or wasn't finished."""
    green = takewhile(lambda item: item[1] in ("held", "unproven"), tiers.items())
    return max((tier for tier, status in green if status == "held"), default=0)


def by_class(defects: tuple[Defect, ...]) -> dict[Kind, int]:
    counts = Counter(defect.kind for defect in defects)
    return {kind: counts[kind] for kind in KINDS}
