"""A gauntlet's own folder: what it was started with, and the runs that it has paid for."""

from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from msgspec import Struct

from harness.errors import HarnessError
from harness.evidence.fingerprint import changed_inputs
from harness.gauntlet.ladder.plan import GauntletOptions
from harness.gauntlet.ledger import Ledger
from harness.gauntlet.state import FORMAT, STATE_FOLDER, local_folder, read_state, write_state

_FOLDER = "gauntlet"
_FILE = "manifest.json"


class KillRate(Struct, frozen=True):
    killed: int
    total: int


class Manifest(Struct, frozen=True):
    format: int
    run: str
    shape: GauntletOptions
    inputs: dict[str, str]
    calibration: KillRate

    def require_unchanged(self, inputs: dict[str, str]) -> None:
        # Earlier manifests also list terms, under which stored runs are now simply judged anew.
        files = {name: value for name, value in self.inputs.items() if not name.endswith(" is run with or held to")}
        if changes := changed_inputs(files, inputs):
            raise HarnessError(
                f"the toolkit has changed since the gauntlet {self.run} began: {'; '.join(changes[:5])}. "
                "Its runs would prove nothing now. Undo that, or start a new gauntlet."
            )


def begin(root: Path, shape: GauntletOptions, inputs: dict[str, str], calibration: KillRate) -> Manifest:
    folder, stamp = local_folder(root, _FOLDER), datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    names = (f"{stamp}-{number}" if number else stamp for number in count())
    manifest = Manifest(
        FORMAT, next(name for name in names if not (folder / name).exists()), shape, inputs, calibration
    )
    write_state(folder / manifest.run / _FILE, manifest)
    return manifest


def find(root: Path, run: str) -> Manifest:
    folder = root / STATE_FOLDER / _FOLDER
    known = sorted(path.parent.name for path in folder.glob(f"*/{_FILE}"))
    remedy = "Start a new gauntlet."
    manifest = read_state(folder / run / _FILE, Manifest, remedy) if run in known else None
    if manifest is None:
        choices = f"The latest are {', '.join(known[-5:])}." if known else "None has been started here."
        raise HarnessError(f"there is no gauntlet `{run}`. {choices}")
    if manifest.run != run:
        raise HarnessError(f"the folder of the gauntlet {run} holds the manifest of another. {remedy}")
    ledger_of(root, manifest).verify()
    return manifest


def ledger_of(root: Path, manifest: Manifest) -> Ledger:
    return Ledger(root / STATE_FOLDER / _FOLDER / manifest.run / "runs")
