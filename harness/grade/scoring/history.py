"""The history of scores: a line of JSON for each run. Its last line is what `--ci` holds to."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.evidence.paths import stored_name
from harness.grade.scoring.model import MECHANICAL, THRESHOLD, ItemScore, Mode, Scorecard, mean_of
from harness.spec.config import ScoringPreset
from harness.storage import STATE_FOLDER, read_lines, require_within, updating, write_atomically

HISTORY_FILE = f"{STATE_FOLDER}/scores.jsonl"
FORMAT = 1


class PastScore(msgspec.Struct, frozen=True):
    total: int | None
    axes: dict[str, int | str]
    """A score, or the mark `?` or `·`."""
    behaviour: str | None = None
    """Whether S3 came from `trials`, or from a `model` that read the skill."""
    activation: str | None = None
    """The same for S1."""


class HistoryEntry(msgspec.Struct, frozen=True):
    format: int
    date: str
    mode: Mode
    mean_total: float | None
    """Of the items that have a total."""
    below_threshold: int
    items: dict[str, PastScore]
    preset: ScoringPreset = "ywc"
    """Lines that name none were written when that toolkit's rules were the only ones."""
    by_former_rules: dict[str, PastScore] | msgspec.UnsetType = msgspec.UNSET
    """Only older lines have it: their files' scores under the preset of the line before."""

    @property
    def mechanical_mean(self) -> float | None:
        """From 0 to 5. Every run has one, so it gives a trend even where there are no totals."""
        scores = [score for item in self.items.values() for score in _mechanical(item).values()]
        return round(sum(scores) / len(scores), 2) if scores else None


class Regression(msgspec.Struct, frozen=True):
    item: str
    axis: str | None
    """None if the whole item is gone."""
    was: int | None = None
    now: int | None = None


def read_history(root: Path) -> list[HistoryEntry]:
    """Reads the entries, oldest first."""
    remedy = "Remove that line. After a merge, keep both sides' lines and remove the markers."
    return read_lines(root, HISTORY_FILE, HistoryEntry, newest=FORMAT, remedy=remedy)


def append_history(root: Path, entry: HistoryEntry) -> None:
    path = require_within(root, HISTORY_FILE)
    try:
        with updating(path, follow_link=True) as write:
            old = path.read_bytes() if path.is_file() else b""
            write(old + b"\n" * (old[-1:] not in b"\n") + msgspec.json.encode(entry) + b"\n")
    except OSError as error:
        raise HarnessError(f"couldn't write {HISTORY_FILE}: {error.strerror}. --dry-run writes nothing.") from error


def rename_items(root: Path, keys: Mapping[str, str]) -> bool:
    """Has the scores follow a rename, in the lines that lack the new name. Tells whether there were any."""

    def renamed(items: dict[str, PastScore]) -> dict[str, PastScore]:
        return {key if keys.get(key, key) in items else keys[key]: score for key, score in items.items()}

    old = read_history(root)
    new = [msgspec.structs.replace(entry, items=renamed(entry.items)) for entry in old]
    if new != old:
        write_atomically(require_within(root, HISTORY_FILE), msgspec.json.Encoder().encode_lines(new), follow_link=True)
    return new != old


def entry_of(scorecard: Scorecard) -> HistoryEntry:
    totals = [item.total for item in scorecard.items if item.total is not None]
    date, below = datetime.now(UTC).isoformat(timespec="seconds"), sum(total < THRESHOLD for total in totals)
    items = {stored_name(item.item): _past(item) for item in scorecard.items}
    return HistoryEntry(FORMAT, date, scorecard.mode, mean_of(totals), below, items, scorecard.preset)


def _past(item: ItemScore) -> PastScore:
    marks = {name: axis.mark if axis.score is None else axis.score for name, axis in item.axes.items()}
    sources = {name: axis.source for name, axis in item.axes.items() if axis.score is not None}
    return PastScore(item.total, marks, sources.get("S3"), sources.get("S1"))


def regressions(before: HistoryEntry, scorecard: Scorecard, *, whole: bool) -> list[Regression]:
    """Lists the mechanical axes that fell and, if the scorecard is of the `whole` toolkit, the items that are gone."""
    current = entry_of(scorecard).items
    found = [Regression(key, None) for key in before.items if whole and key not in current]
    for key in sorted(before.items.keys() & current.keys()):
        now = _mechanical(current[key])
        was = _mechanical(before.items[key])
        found += (Regression(key, name, was[name], now.get(name)) for name in was if now.get(name, -1) < was[name])
    return found


def _mechanical(item: PastScore) -> dict[str, int]:
    return {name: score for name, score in item.axes.items() if name in MECHANICAL and isinstance(score, int)}
