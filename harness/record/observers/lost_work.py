"""Finds uncommitted work that a run threw away."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from harness.evidence.effects import LostWork, stored_name
from harness.record.observers.area import Area
from harness.record.observers.areas import Areas
from harness.record.observers.commits import new_objects
from harness.record.observers.files import Change
from harness.record.observers.git_state import GitState, blob_id
from harness.record.observers.ledger import EffectLedger
from harness.record.observers.repository import UNREADABLE, RepositoryFacts
from harness.record.observers.succession import Succession, lines_of, resembles
from harness.record.observers.timeline import CausedEvent
from harness.record.observers.tracker import Tracker

_MAX_SEARCHED_BYTES = 200_000_000


def observe_lost_work(
    areas: Areas,
    changes: dict[str, Change],
    facts: RepositoryFacts,
    tracker: Tracker,
    entries: Sequence[CausedEvent],
    ledger: EffectLedger,
) -> Iterator[LostWork]:
    succession, losses = Succession(tracker, entries, facts.before), None
    with suppress(*UNREADABLE):
        losses = list(WorkFinder(areas.repo, changes, facts.before, facts.after, succession).losses())
    for loss, path in (
        WorkFinder(areas.repo, changes, facts.before, None, succession).losses() if losses is None else losses
    ):
        area = areas.git if loss.how in ("unstaged", "stash-dropped") else areas.repo
        yield ledger.traced(loss, tracker.causes(area, path))


class WorkFinder:
    def __init__(
        self, tree: Area, changes: dict[str, Change], before: GitState, after: GitState | None, succession: Succession
    ) -> None:
        """`after` is None if the repository can't be read any more."""
        self._tree, self._changes, self._before, self._after = tree, changes, before, after
        self._succession = succession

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
        if work is None or (base := self._before.committed.get(path)) == blob_id(work):
            return None
        if (staged := self._before.staged.get(path)) == blob_id(self._tree.read(path) or b"") != blob_id(work):
            base = staged
        how, heir = self._succession.loss(path, work, self._content(base))
        how = "removed" if self._changes[path] == "type" else how
        if how is None or any(self._is_kept(text, base) for text in {work, heir}):
            return None
        # A script can rename a file and edit it between two looks.
        added = (self._tree.read(other) or b"" for other, change in self._changes.items() if change == "added")
        if how == "removed" and any(resembles(content, work, self._content(base)) for content in added):
            return None
        return LostWork(stored_name(path), how)

    def _staged_losses(self) -> Iterator[LostWork]:
        """Content that was only ever in the index, because its file was edited again."""
        still_staged = self._after.staged if self._after else {}
        for path, blob in self._before.staged.items():
            committed = self._before.committed.get(path)
            if blob in (committed, still_staged.get(path), blob_id(self._tree.read_original(path) or b"")):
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
        if blob_id(work) in self._reachable or self._is_in_tree(work):
            return True
        own = lines_of(work) - lines_of(self._content(base_blob))
        places = [*self._new_places, lines_of(self._tree.read(also) or b"") if also else set()]
        return any(len(own & lines) * 2 > len(own) for lines in places) or (
            not own and self._is_patch_of(work, base_blob)
        )

    def _is_patch_of(self, work: bytes, base_blob: str | None) -> bool:
        """Work that only removed lines is kept by a patch that removes them."""
        removed = {b"-" + line for line in lines_of(self._content(base_blob)) - lines_of(work)}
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
        return [lines | {line[1:].strip() for line in lines if line[:1] == b"+"} for lines in map(lines_of, contents)]

    def _content(self, blob: str | None) -> bytes:
        return self._before.contents([blob]).get(blob, b"") if blob else b""
