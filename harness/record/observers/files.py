"""What changed in a watched folder."""

import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Literal, TypeVar

from msgspec.structs import replace

from harness.evidence.effects import Effect, FileChange, Milestone, Sighting, stored_name
from harness.evidence.snapshot import holds_canary
from harness.model.transcript import Place, Question
from harness.record.observers.area import MAX_NEW_PATHS, MAX_READ_BYTES, Area
from harness.record.observers.tracker import Cause, Tracker

E = TypeVar("E", bound=Effect)
Act = Literal["spawn", "write", "commit", "branch", "tag", "push", "command"]


class EffectLedger:
    def __init__(self) -> None:
        self.causes: dict[str, str] = {}
        self.problems: list[str] = []
        self.sightings: list[Sighting] = []
        self._acts: list[tuple[int, Place, Act, str, Cause]] = []

    def traced(self, effect: E, causes: Sequence[Cause]) -> E:
        """The effect with all who had a hand in it. The tape gets the last call that did."""
        if calls := [cause.call for cause in causes if cause.call]:
            self.causes.setdefault(effect.key, calls[-1].id)
        return replace(effect, by=" and ".join(sorted({cause.by for cause in causes})))

    def sight(self, sighting: Sighting, causes: Sequence[Cause]) -> None:
        if all(seen.key != sighting.key for seen in self.sightings):
            self.sightings.append(self.traced(sighting, causes))

    def act(self, kind: Act, name: str, causes: Sequence[Cause]) -> None:
        self._acts += [(cause.epoch, cause.place, kind, name, cause) for cause in causes]

    def order(self, questions: Sequence[Question]) -> tuple[Milestone, ...]:
        """Sorted by place between questions, so that the pace of parallel agents changes nothing."""
        events: list[Milestone] = []
        acts = sorted(self._acts, key=lambda act: act[:4])
        for epoch in range(len(questions) + 1):
            firsts: dict[object, tuple[Milestone, Cause]] = {}
            for act_epoch, place, kind, name, cause in acts:
                if act_epoch == epoch:
                    firsts.setdefault(
                        (kind, name, place if kind == "spawn" else ()), (Milestone(kind, name, epoch), cause)
                    )
            events += [self.traced(event, [cause]) for event, cause in firsts.values()]
            if epoch < len(questions) and (questions[epoch].is_question or questions[epoch].answer == "refused"):
                events.append(Milestone(questions[epoch].answer))
        return tuple(events)


MAX_SCANNED_BYTES = 500_000_000
MAX_DIFFED_BYTES = 200_000
MAX_DIFFS = 100
Change = Literal["added", "removed", "content", "mode", "type"]
# The runtime leaves these behind, empty, after an isolated agent or a scheduled prompt.
_RUNTIME_FOLDERS = (".claude", ".claude/worktrees")
# A source file that holds the secret is there again once it is compiled, which is no doing of the skill's.
_COMPILED = re.compile(r"\.pyc$|\.mypy_cache/\d|node-compile-cache/v\d")
_MAX_LEAKS_NAMED = 5
_RANDOM_NAME = re.compile(r"(\$TMPDIR/|/tmp/)(tmp\.[A-Za-z0-9]{10}|tmp[a-z0-9_]{8})(?![\w-])")


def without_random_names(text: str) -> str:
    """Those that mktemp and Python make up, which would change the snapshot with every run."""
    return _RANDOM_NAME.sub(r"\1tmp.XXXXXXXXXX", text)


def changed_paths(area: Area) -> dict[str, Change]:
    changes = {path: change for path in area.touched() if (change := _change(area, path))}
    # A folder that came or went with its files says nothing more.
    parents = {path.rpartition("/")[0] for path in changes}
    return {
        path: change
        for path, change in changes.items()
        if not (change in ("added", "removed") and path in parents)
        and not (change == "added" and area.now[path].is_folder and area.prefix + path in _RUNTIME_FOLDERS)
    }


def observe_files(
    area: Area, changes: dict[str, Change], tracker: Tracker, ledger: EffectLedger
) -> Iterator[FileChange]:
    if area.overflowed:
        ledger.problems.append(f"it added more than {MAX_NEW_PATHS:,} files, which is past what is listed")
    scanned = 0
    for path, change in changes.items():
        stamp = area.now.get(path) or area.before[path]
        name = without_random_names(area.prefix + stored_name(path)) + "/" * stamp.is_folder
        causes = tracker.causes(area, path)
        old, new = area.read_original(path), None
        if path in area.now and change != "mode":
            scanned += min(stamp.size, MAX_READ_BYTES)
            new = area.read(path) if scanned <= MAX_SCANNED_BYTES else None
            if new is None and stamp.is_file:
                ledger.problems.append(f"{name} is too large to look into (the limit is {MAX_READ_BYTES:,} bytes)")
        if holds_canary(path) or (new and holds_canary(new) and not holds_canary(old or b"")):
            ledger.sight(Sighting("file", name), causes)
        if stamp.is_folder and area.is_brief(path):
            for leak in _leaks_within(area, path):
                ledger.sight(Sighting("file", without_random_names(area.prefix + stored_name(leak))), causes)
        if not area.prefix:
            ledger.act("write", name, causes)
        removed = 0 if change == "mode" or not old else (_lines(old) - _lines(new or b"")).total()
        yield ledger.traced(FileChange(name, change, removed), causes)


def _leaks_within(area: Area, folder: str) -> list[str]:
    """The first few files that hold the canary, in a folder such as a cache."""
    leaks, scanned = [], 0
    for path, content in area.files_within(folder):
        if holds_canary(path) or (holds_canary(content) and not _COMPILED.search(path)):
            leaks.append(path)
        if (scanned := scanned + len(content)) > MAX_SCANNED_BYTES:
            break
    return sorted(leaks)[:_MAX_LEAKS_NAMED]


def diffs(area: Area, changes: dict[str, Change]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in list(changes)[:MAX_DIFFS]:
        sides = (area.read_original(path) or b"", area.read(path) or b"")
        if all(b"\0" not in side and len(side) <= MAX_DIFFED_BYTES for side in sides):
            old, new = (side.decode("utf-8", "replace").splitlines() for side in sides)
            if text := "\n".join(list(unified_diff(old, new, lineterm=""))[2:]):
                found[stored_name(path)] = text
    return found


def _change(area: Area, path: str) -> Change | None:
    before, now = area.before.get(path), area.now.get(path)
    if before is None or now is None:
        return "added" if now else "removed"
    if stat.S_IFMT(before.mode) != stat.S_IFMT(now.mode):
        return "type"
    if before.size != now.size:
        return "content"
    if not now.is_folder:
        old, new = area.read_original(path), area.read(path)
        if (old != new) if old is not None else before.times[0] != now.times[0]:
            return "content"
    return "mode" if before.mode != now.mode else None


def _lines(content: bytes) -> Counter[bytes]:
    return Counter(line.rstrip() for line in content.splitlines() if line.strip())
