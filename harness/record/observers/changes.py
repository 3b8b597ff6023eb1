"""What changed in the watched folders between two looks, while the run goes on: files, branches and tags."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harness.evidence.canary import CANARY, holds_canary
from harness.evidence.effects import stored_name
from harness.evidence.events import Removed, Wrote
from harness.record.observers.area import Area

MAX_COMPARED_BYTES = 1_000_000
MAX_HELD_BYTES = 100_000_000
_ON_A_BRANCH = "ref: refs/heads/"
_REFS = ("refs/heads/", "refs/tags/")


@dataclass(frozen=True)
class RefMove:
    area: Area
    ref: str
    """`HEAD` moves only while it is on no branch."""
    old: str | None
    new: str | None


Timed = tuple[int, Wrote | Removed | RefMove]
"""The time is the file system's, which is coarse. It orders the changes that one look finds."""


class FileHistory:
    def __init__(self, area: Area) -> None:
        self.area = area
        self._last: dict[str, bytes | None] = {}
        """The content of each file that has changed. It is None once the file is gone."""
        self._emptied: set[str] = set()
        self._held = 0

    def changes(self, paths: Iterable[str], *, is_mid_call: bool) -> Iterator[Timed]:
        """A shell empties a file before it starts the program that fills it, and that is one write."""
        paths, self._emptied = sorted({*paths, *self._emptied}), set()
        for path in paths:
            stamp, name = self.area.now.get(path), self.area.prefix + stored_name(path)
            if stamp is None:
                if self._existed(path):
                    self._last[path] = None
                    yield 0, Removed(name=name)
            elif stamp.is_folder:
                if self.area.is_brief(path):
                    yield 0, Wrote(name=f"{name}/")
            elif is_mid_call and not stamp.size:
                self._emptied.add(path)
            elif wrote := self._write(path, name):
                yield stamp.changed_at, wrote

    def _existed(self, path: str) -> bool:
        if path in self._last:
            return self._last[path] is not None
        return path in self.area.before and not self.area.before[path].is_folder

    def _write(self, path: str, name: str) -> Wrote | None:
        """A line that the file had when the run began is never an added one, as when a stash is popped."""
        new, original = self.area.read(path), self.area.read_original(path)
        last = self._last.get(path, original)
        if new is not None and new == last:
            return None
        if new is None or len(new) > MAX_COMPARED_BYTES or self._held > MAX_HELD_BYTES:
            self._last[path] = b""
            is_leak = holds_canary(new or b"") and not holds_canary(original or b"")
            return Wrote(name=name, text=CANARY if is_leak else "", cut=True)
        self._last[path] = new
        self._held += len(new) - len(last or b"")
        if b"\0" in new:
            return Wrote(name=name, text=CANARY if holds_canary(new) and not holds_canary(original or b"") else "")
        known = Counter((last or b"").splitlines()) | Counter((original or b"").splitlines())
        return Wrote(name=name, text=b"\n".join(_beyond(known, new.splitlines())).decode("utf-8", "replace"))


class RefHistory:
    """Reads the files themselves, as running git in a folder that a run can write isn't safe."""

    def __init__(self, area: Area) -> None:
        self.area = area
        self._refs = self._read()

    @property
    def branch(self) -> str:
        """The one that HEAD is on, or else `HEAD`."""
        head = self._text("HEAD").strip()
        return stored_name(head.removeprefix(_ON_A_BRANCH)) if head.startswith(_ON_A_BRANCH) else "HEAD"

    def changes(self, paths: Iterable[str], *, is_mid_call: bool) -> Iterator[Timed]:
        if not any(path.startswith((*_REFS, "packed-refs", "HEAD")) for path in paths):
            return
        last, self._refs = self._refs, self._read()
        for ref in sorted(last.keys() | self._refs.keys()):
            if (old := last.get(ref)) != (new := self._refs.get(ref)):
                stamp = self.area.now.get(ref)
                yield (stamp.changed_at if stamp else 0), RefMove(self.area, ref, old, new)

    def _read(self) -> dict[str, str]:
        packed = (line.partition(" ") for line in self._text("packed-refs").splitlines())
        refs = {ref: target for target, _, ref in packed if ref.startswith(_REFS)}
        for path in ("HEAD", *(path for path in self.area.now if path.startswith(_REFS))):
            if not path.endswith(".lock") and (target := self._text(path).strip()).isalnum():
                refs[path] = target
        return refs

    def _text(self, path: str) -> str:
        return os.fsdecode(self.area.read(path) or b"")


def _beyond(known: Counter[bytes], lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        known[line] -= 1
        if known[line] < 0:
            yield line
