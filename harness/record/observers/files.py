"""What changed in a watched folder."""

import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Literal, TypeVar

from msgspec.structs import replace

from harness.evidence.canary import holds_canary
from harness.evidence.effects import Effect, FileChange, Sighting
from harness.evidence.paths import stored_name
from harness.evidence.snapshot import Code, Problem
from harness.record.observers.area import MAX_NEW_PATHS, MAX_READ_BYTES, Area
from harness.record.observers.tracker import Cause, Tracker

E = TypeVar("E", bound=Effect)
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


class Findings:
    """Collects what any observer may come upon: the canary, and more than it can list."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.sightings: dict[Sighting, Sighting] = {}

    def too_much(self, text: str) -> None:
        self.problems.append(Problem(Code.TOO_MUCH, text))

    def sight(self, sighting: Sighting, causes: Sequence[Cause]) -> None:
        self.sightings.setdefault(sighting, traced(sighting, causes))


def traced(change: E, causes: Sequence[Cause]) -> E:
    """The change with all who had a hand in it, and the last call that did."""
    calls = [cause.call.id for cause in causes if cause.call]
    return replace(change, by=" and ".join(sorted({cause.by for cause in causes})), call=calls[-1] if calls else "")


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


def observe_files(area: Area, changes: dict[str, Change], tracker: Tracker, findings: Findings) -> Iterator[FileChange]:
    if area.overflowed:
        findings.too_much(f"it added more than {MAX_NEW_PATHS:,} files, which is past what is listed")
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
                findings.too_much(f"{name} is too large to look into (the limit is {MAX_READ_BYTES:,} bytes)")
        if holds_canary(path) or (new and holds_canary(new) and not holds_canary(old or b"")):
            findings.sight(Sighting("file", name), causes)
        if stamp.is_folder and area.is_brief(path):
            for leak in _leaks_within(area, path):
                findings.sight(Sighting("file", without_random_names(area.prefix + stored_name(leak))), causes)
        removed = 0 if change == "mode" or not old else (_lines(old) - _lines(new or b"")).total()
        yield traced(FileChange(name, change, removed), causes)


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
