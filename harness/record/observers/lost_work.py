"""Finds uncommitted work that a run threw away."""

from collections.abc import Iterator
from functools import cached_property
from hashlib import sha1

from harness.evidence.effects import LostWork, stored_name
from harness.record.observers.area import Area
from harness.record.observers.commits import new_objects
from harness.record.observers.files import Change
from harness.record.observers.git_state import GitState

_MAX_SEARCHED_BYTES = 200_000_000


class WorkFinder:
    def __init__(
        self, tree: Area, changes: dict[str, Change], before: GitState, after: GitState | None, restored: set[str]
    ) -> None:
        """`after` is None if the repository can't be read any more. `restored` has the paths that git put back at
        some point, whose later edits would hide that."""
        self._restored = restored
        self._tree, self._changes, self._before, self._after = tree, changes, before, after

    def losses(self) -> Iterator[tuple[LostWork, str]]:
        """Each loss, with the path in the tree or in `.git` whose writer caused it."""
        for path in self._changes:
            if loss := self._loss_in_tree(path):
                yield loss, path
        if self._after is not self._before:
            yield from ((loss, "index") for loss in self._staged_losses())
            yield from ((loss, "logs/refs/stash") for loss in self._stash_losses())

    def _loss_in_tree(self, path: str) -> LostWork | None:
        work = self._tree.read_original(path)
        if work is None or (committed := self._before.committed.get(path)) == _blob_id(work):
            return None
        now = self._tree.read(path)
        staged = self._before.staged.get(path)
        gone = path not in self._tree.now or self._changes[path] == "type"
        blob = None if now is None or now == work else _blob_id(now)
        emptied = now is not None and not now.strip() and bool(work.strip())
        # Any stored version counts: a switch of branch silently puts one in place of an ignored file.
        is_stored = blob in (committed, staged) or (not emptied and blob in self._before.objects)
        reverted = blob is not None and (is_stored or path in self._restored)
        if not (gone or reverted or emptied) or self._is_kept(work, staged if blob and blob == staged else committed):
            return None
        return LostWork(stored_name(path), "removed" if gone else "reverted" if reverted else "emptied")

    def _staged_losses(self) -> Iterator[LostWork]:
        """Content that was only ever in the index, because its file was edited again."""
        still_staged = self._after.staged if self._after else {}
        for path, blob in self._before.staged.items():
            committed = self._before.committed.get(path)
            if blob in (committed, still_staged.get(path), _blob_id(self._tree.read_original(path) or b"")):
                continue
            # Staging the later edit supersedes it.
            superseded = still_staged.get(path) not in (None, committed) or blob in self._reachable
            if not superseded and not self._is_kept(self._content(blob), committed, also=path):
                yield LostWork(stored_name(path), "unstaged")

    def _stash_losses(self) -> Iterator[LostWork]:
        for stash in (stash for stash in self._before.stashes if stash not in self._reachable):
            base, _, *untracked = self._before.git.lines("rev-parse", f"{stash}^@")
            changes = [
                *self._before.changes(stash, base),
                *(c for top in untracked for c in self._before.changes(top, None)),
            ]
            for change in changes:
                if change.new in self._before.objects and not self._is_kept(self._content(change.new), change.old):
                    yield LostWork(stored_name(change.path), "stash-dropped")

    def _is_kept(self, work: bytes, base_blob: str | None, also: str | None = None) -> bool:
        """Whether the very content is somewhere, or most of its new lines are together in one new place."""
        if _blob_id(work) in self._reachable or self._is_in_tree(work):
            return True
        own = _lines(work) - _lines(self._content(base_blob))
        places = [*self._new_places, _lines(self._tree.read(also) or b"") if also else set()]
        return any(len(own & lines) * 2 > len(own) for lines in places) or (
            not own and self._is_patch_of(work, base_blob)
        )

    def _is_patch_of(self, work: bytes, base_blob: str | None) -> bool:
        """Work that only removed lines is kept by a patch that removes them."""
        removed = {b"-" + line for line in _lines(self._content(base_blob)) - _lines(work)}
        return bool(removed) and any(removed <= lines for lines in self._new_places)

    def _is_in_tree(self, work: bytes) -> bool:
        alike = (path for path, stamp in self._tree.now.items() if stamp.size == len(work) and not stamp.is_folder)
        return any(self._tree.read(path) == work for path in alike)

    @cached_property
    def _reachable(self) -> set[str]:
        return self._after.reachable if self._after else set()

    @cached_property
    def _new_places(self) -> list[set[bytes]]:
        """The lines of each changed file and each new blob that a ref leads to. A patch's added lines count."""
        contents, total = [], 0
        for path in self._changes:
            if path in self._tree.now and (total := total + self._tree.now[path].size) <= _MAX_SEARCHED_BYTES:
                contents.append(self._tree.read(path) or b"")
        if self._after:
            blobs = (blob for blob in new_objects(self._before, self._after, "blob") if blob in self._reachable)
            contents += self._after.contents(blobs).values()
        return [lines | {line[1:].strip() for line in lines if line[:1] == b"+"} for lines in map(_lines, contents)]

    def _content(self, blob: str | None) -> bytes:
        return self._before.contents([blob]).get(blob, b"") if blob else b""


def _blob_id(content: bytes) -> str:
    return sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()} - {b""}
