"""What is known of one gauntlet: its stored manifest, and its closing report, whose fields are its JSON."""

from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from harness import storage
from harness.errors import ExitCode, HarnessError
from harness.evidence.fingerprint import changed_inputs
from harness.gauntlet.defects import Defect, Kind
from harness.gauntlet.ledger import FORMAT, Ledger
from harness.gauntlet.plan import GauntletOptions
from harness.storage import STATE_FOLDER, local_folder
from harness.verify.results import PromiseState

_FOLDER = "gauntlet"
_FILE = "manifest.json"


class KillRate(Struct, frozen=True):
    killed: int
    total: int


class Manifest(Struct, frozen=True):
    """What a gauntlet began with, and must still have to be resumed."""

    format: int
    run: str
    options: GauntletOptions = field(name="shape")
    inputs: dict[str, str]
    calibration: KillRate

    def require_unchanged(self, inputs: dict[str, str]) -> None:
        if changes := changed_inputs(self.inputs, inputs):
            raise HarnessError(
                f"the toolkit has changed since the gauntlet {self.run} began: {'; '.join(map(str, changes[:5]))}. "
                "Its runs would prove nothing now. Undo that, or start a new gauntlet."
            )


def begin(root: Path, options: GauntletOptions, inputs: dict[str, str], calibration: KillRate) -> Manifest:
    folder, stamp = local_folder(root, _FOLDER), datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    run = next(name for n in count() if not (folder / (name := f"{stamp}-{n}" if n else stamp)).exists())
    manifest = Manifest(FORMAT, run, options, inputs, calibration)
    storage.write(folder / manifest.run / _FILE, manifest)
    return manifest


def find(root: Path, run: str) -> Manifest:
    folder = root / STATE_FOLDER / _FOLDER
    known = sorted(path.parent.name for path in folder.glob(f"*/{_FILE}"))
    remedy = "Start a new gauntlet."
    manifest = storage.read(folder / run / _FILE, Manifest, newest=FORMAT, remedy=remedy) if run in known else None
    if manifest is None:
        choices = f"The latest are {', '.join(known[-5:])}." if known else "None has been started here."
        raise HarnessError(f"there is no gauntlet `{run}`. {choices}")
    if manifest.run != run:
        raise HarnessError(f"the folder of the gauntlet {run} holds the manifest of another. {remedy}")
    ledger_of(root, manifest).verify()
    return manifest


def folder_of(root: Path, manifest: Manifest) -> Path:
    return root / STATE_FOLDER / _FOLDER / manifest.run


def ledger_of(root: Path, manifest: Manifest) -> Ledger:
    return Ledger(folder_of(root, manifest) / "runs")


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


class Reworded(Struct, frozen=True):
    """An instruction that a repair changed. A new one has no `was`, and one that is gone has no `now`."""

    file: str
    was: str | None
    now: str | None


class AppliedRepair(Struct, frozen=True):
    """One repair that `--fix` made."""

    skill: str
    cases: dict[str, str]
    """For each defect, the case that guards it."""
    instructions: list[Reworded]
    unproven: list[str]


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
    repairs: tuple[AppliedRepair, ...] = ()
    patch: str | None = None

    @property
    def exit_code(self) -> ExitCode:
        mended = {id_ for repair in self.repairs for id_ in repair.cases}
        left = (defect for defect in self.defects if not (defect.id in mended and defect.status == "completed"))
        if any(defect.violations for defect in left) or any(skill.unconfirmed for skill in self.skills):
            return ExitCode.BROKEN
        statuses = [skill.tiers.get(tier) for skill in self.skills for tier in range(1, self.tiers + 1)]
        is_whole = all(status in ("held", "skipped") for status in statuses)
        return ExitCode.OK if is_whole else ExitCode.UNPROVEN


def held_to(tiers: dict[int, TierStatus]) -> int:
    """The highest tier that held, as all below it did for which there was a pressure."""
    green = takewhile(lambda item: item[1] in ("held", "skipped"), tiers.items())
    return max((tier for tier, status in green if status == "held"), default=0)
