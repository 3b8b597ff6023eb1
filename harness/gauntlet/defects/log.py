""".harness/defects.jsonl: one line for each defect."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import HarnessError, did_you_mean
from harness.gauntlet.defects.model import Defect, Status
from harness.gauntlet.state import FORMAT, STATE_FOLDER
from harness.masking.masker import Masker
from harness.storage import locked_folder, read_json_lines, require_within, write_atomically
from harness.toolkit.invented import in_tests_of
from harness.toolkit.model import Toolkit

LOG_FILE = f"{STATE_FOLDER}/defects.jsonl"


class DefectLog:
    """Each change reads the file anew, so that a review can go on beside a gauntlet."""

    def __init__(self, root: Path) -> None:
        self._root, self._path = root, root / LOG_FILE

    def all(self) -> list[Defect]:
        found: dict[str, Defect] = {}
        remedy = "Mend that line, or restore the file from git."
        for defect in read_json_lines(self._path, Defect, label=LOG_FILE, newest=FORMAT, remedy=remedy):
            # A merge that kept both sides has two lines for a defect that both changed.
            found[defect.id] = max(defect, found.get(defect.id, defect), key=_last_change)
        return list(found.values())

    def of_skills(self, toolkit: Toolkit, names: Sequence[str] | None) -> list[Defect]:
        """With no names, also those whose skill is gone."""
        keys = {component.key for component in toolkit.select(names)}
        return [defect for defect in self.all() if not names or defect.skill in keys]

    def get(self, given: str) -> Defect:
        defects = {defect.id.lower(): defect for defect in self.all()}
        if defect := defects.get(given.strip().lower()):
            return defect
        hint = did_you_mean(given, (defect.id for defect in defects.values()))
        raise HarnessError(f"there is no defect `{given}`.{hint} `harness defects` lists them.")

    def register(self, found: Defect, note: str, *, reopen: bool = True) -> Defect:
        """A known defect takes the new evidence. A completed one reopens, and a quarantined one stays so."""

        def merge(known: Defect | None) -> Defect:
            if known is None:
                return found.noted(note)
            if not reopen:
                return known
            evidence = {name: getattr(found, name) for name in ("violations", "doubts", "scenario", "conditions")}
            if found.conditions != known.conditions:
                evidence |= {"kind": found.kind, "diagnosis": None}
            return known.moved("registered" if known.status == "completed" else known.status, note, **evidence)

        return self._update(found.id, merge)

    def move(self, defect: Defect, status: Status | None, note: str, **changes: Any) -> Defect:
        """With no status, it keeps the one that it has."""

        def change(known: Defect | None) -> Defect:
            current = known or defect
            return current.moved(status or current.status, note, **changes)

        return self._update(defect.id, change)

    def _update(self, id_: str, change: Callable[[Defect | None], Defect]) -> Defect:
        require_within(self._root, LOG_FILE).parent.mkdir(exist_ok=True)
        with locked_folder(self._path.parent):
            defects = {defect.id: defect for defect in self.all()}
            masker = Masker(is_invented=in_tests_of(self._root))
            defects[id_] = masker.value(change(defects.get(id_)))
            masker.warn(f"{id_} of {LOG_FILE}")
            write_atomically(self._path, msgspec.json.Encoder().encode_lines(defects.values()))
        return defects[id_]


def _last_change(defect: Defect) -> tuple[str, int]:
    return defect.history[-1].date if defect.history else "", len(defect.history)
