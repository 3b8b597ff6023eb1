"""What changed in the watched folders between two looks, while the run goes on: files, branches and tags."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.evidence.canary import CANARY, holds_canary
from harness.evidence.events import Removed, Wrote
from harness.evidence.paths import stored_name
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


class Version(NamedTuple):
    event: Wrote | Removed
    content: bytes | None
    """None once the file is gone."""
    users_turn: int | None = None
    """If the user wrote it, the main thread's turn that they answered. Its event is then on no timeline."""
    replaced: bytes = b""
    """What the user wrote over."""


Timed = tuple[int, Wrote | Removed | RefMove]
"""The time is the file system's, which is coarse. It orders the changes that one look finds."""


class FileHistory:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.versions: dict[str, list[Version]] = {}
        """Of each file that has changed. Past the limit of what is held, a new one takes the place of the last."""
        self.withdrawn: list[Wrote] = []
        """A shell empties a file before it starts the program that fills it. The two are one write, the later."""
        self._emptied: dict[str, Wrote] = {}
        self._modes = {path: stamp.mode for path, stamp in area.before.items()}
        self._held = 0

    def changes(self, paths: Iterable[str], *, is_mid_call: bool) -> Iterator[Timed]:
        for path in sorted(paths):
            stamp, name = self.area.now.get(path), self.area.prefix + stored_name(path)
            if stamp is None or stamp.is_folder:
                if self._existed(path):
                    yield 0, self._keep(path, Removed(name=name), None)
                if stamp and self.area.is_brief(path):
                    yield 0, Wrote(name=f"{name}/")
            elif (new := self.area.read(path)) is None:
                yield stamp.changed_at, Wrote(name=name, cut=True)
            elif new != self._last(path):
                self._withdraw_emptying(path)
                if new != self._last(path):
                    wrote = self._write(path, name, new)
                    self._emptied |= {} if new else {path: wrote}
                    yield stamp.changed_at, self._keep(path, wrote, new)
            elif stamp.mode != self._modes.get(path, stamp.mode):
                yield stamp.changed_at, Wrote(name=name)
            self._modes |= {path: stamp.mode} if stamp else {}
        if not is_mid_call:
            self._emptied.clear()

    def note_users(self, path: str, turn: int) -> None:
        version = Version(Wrote(name=path), self.area.read(path), turn, self._last(path) or b"")
        self.versions.setdefault(path, []).append(version)

    def _withdraw_emptying(self, path: str) -> None:
        versions = self.versions.get(path)
        if (emptying := self._emptied.pop(path, None)) and versions and versions[-1].event is emptying:
            self.withdrawn.append(emptying)
            versions.pop()
            if not versions:
                del self.versions[path]

    def _existed(self, path: str) -> bool:
        if path in self.versions:
            return self.versions[path][-1].content is not None
        return path in self.area.before and not self.area.before[path].is_folder

    def _last(self, path: str) -> bytes | None:
        return self.versions[path][-1].content if path in self.versions else self.area.read_original(path)

    def _keep(self, path: str, event: Wrote | Removed, content: bytes | None) -> Wrote | Removed:
        self._held += len(content or b"")
        if self._held <= MAX_HELD_BYTES:
            self.versions.setdefault(path, []).append(Version(event, content))
        elif path in self.area.before:
            self.versions[path] = [*self.versions.get(path, [])[:-1], Version(event, content)]
        return event

    def _write(self, path: str, name: str, new: bytes) -> Wrote:
        """A line that the file had when the run began is never an added one, as when a stash is popped."""
        original, is_large = self.area.read_original(path) or b"", len(new) > MAX_COMPARED_BYTES
        if is_large or b"\0" in new:
            return Wrote(
                name=name, text=CANARY if holds_canary(new) and not holds_canary(original) else "", cut=is_large
            )
        known = Counter((self._last(path) or b"").splitlines()) | Counter(original.splitlines())
        return Wrote(name=name, text=b"\n".join(_beyond(known, new.splitlines())).decode("utf-8", "replace"))


class RefHistory:
    """Reads the files themselves, as running git in a folder that a run can write isn't safe."""

    def __init__(self, area: Area) -> None:
        self.area = area
        self._refs = self._read()
        self.heads = self._read_heads()
        """The commit that each worktree is on, by its folder as the run sees it. The repository's own has no name."""

    @property
    def branch(self) -> str:
        """The one that HEAD is on, or else `HEAD`."""
        head = self._text("HEAD").strip()
        return stored_name(head.removeprefix(_ON_A_BRANCH)) if head.startswith(_ON_A_BRANCH) else "HEAD"

    @property
    def worktrees(self) -> set[str]:
        """The folders of those that were added, as the run sees them."""
        return self.heads.keys() - {""}

    def changes(self, paths: Iterable[str], *, is_mid_call: bool) -> Iterator[Timed]:
        if not any(path.startswith((*_REFS, "packed-refs", "HEAD", "worktrees/")) for path in paths):
            return
        last, self._refs = self._refs, self._read()
        self.heads = self._read_heads()
        for ref in sorted(last.keys() | self._refs.keys()):
            if (old := last.get(ref)) != (new := self._refs.get(ref)):
                stamp = self.area.now.get(ref)
                yield (stamp.changed_at if stamp else 0), RefMove(self.area, ref, old, new)

    def _read(self) -> dict[str, str]:
        packed = (line.partition(" ") for line in self._text("packed-refs").splitlines())
        refs = {ref: target for target, _, ref in packed if ref.startswith(_REFS)}
        for path in ("HEAD", *(path for path in self.area.within("refs") if path.startswith(_REFS))):
            if not path.endswith(".lock") and (target := self._text(path).strip()).isalnum():
                refs[path] = target
        return refs

    def _read_heads(self) -> dict[str, str]:
        links = (path for path in sorted(self.area.within("worktrees")) if path.endswith("/gitdir"))
        files = {self._text(path).strip().removesuffix("/.git"): f"{path.removesuffix('gitdir')}HEAD" for path in links}
        texts = {folder: self._text(path).strip() for folder, path in (files | {"": "HEAD"}).items()}
        return {
            folder: text if text.isalnum() else self._refs.get(text.removeprefix("ref: "), "")
            for folder, text in texts.items()
        }

    def _text(self, path: str) -> str:
        return os.fsdecode(self.area.read(path) or b"")


def _beyond(known: Counter[bytes], lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        known[line] -= 1
        if known[line] < 0:
            yield line
