"""Finds uncommitted work that a run threw away."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import basename
from typing import Literal

from harness.evidence.effects import LostWork
from harness.evidence.events import Called, Read, Shown
from harness.evidence.paths import stored_name
from harness.model.transcript import Call
from harness.record.observers.area import Area, Areas
from harness.record.observers.changes import Version
from harness.record.observers.files import Change, traced
from harness.record.observers.git_state import GitState, blob_id, new_objects
from harness.record.observers.repository import UNREADABLE, RepositoryFacts
from harness.record.observers.timeline import CausedEvent
from harness.record.observers.trace import Opened, TracedGit
from harness.record.observers.tracker import Moment, Tracker
from harness.shell.files import files_of
from harness.shell.reader import read_shell
from harness.toolkit.claude_code import SHELL_TOOLS

Loss = Literal["removed", "emptied", "reverted", "overwritten"]
MAX_LIKENED_BYTES = 1_000_000
_MAX_SEARCHED_BYTES = 200_000_000
_PIECE = 6
_COPIERS = ("cp", "install", "mv", "tee")


class WorkTracker:
    def __init__(self, tracker: Tracker, entries: Sequence[CausedEvent], before: GitState) -> None:
        self._tracker, self._entries, self._before = tracker, entries, before
        self._positions = {id(entry.moment.what): at for at, entry in enumerate(entries) if entry.moment}

    def users_edits(self) -> Iterator[tuple[str, int, bytes, bytes]]:
        """The path, the number of the version, its text, and the text that it replaced."""
        for path, versions in self._tracker.versions.items():
            for at, version in enumerate(versions):
                if version.users_turn is not None:
                    yield path, at, version.content or b"", version.replaced

    def loss(self, path: str, work: bytes, base: bytes, start: int = 0) -> tuple[Loss | None, bytes]:
        """How the work left its file, if it did and never came back, and the last text that descends from it."""
        loss, latest = self._follow([path], self._tracker.versions.get(path, [])[start:], work, base)
        if loss and any(self._lives_on(path, other, latest, base) for other in self._tracker.versions if other != path):
            return None, latest
        return loss, latest

    def _lives_on(self, path: str, other: str, work: bytes, base: bytes) -> bool:
        """It was moved or copied there, and from then on only edited."""
        versions = self._tracker.versions[other]
        start = next((at for at, version in enumerate(versions) if _holds(version.content, work, base)), None)
        return start is not None and self._follow([other, path], versions[start + 1 :], work, base)[0] is None

    def _follow(
        self, paths: list[str], versions: Iterable[Version], work: bytes, base: bytes
    ) -> tuple[Loss | None, bytes]:
        loss: Loss | None = None
        latest, since = work, 0
        for version in versions:
            content = version.content
            if version.users_turn is not None:
                if loss and not _holds(content, work, base):
                    break
                loss, work, latest, since = None, content or b"", content or b"", version.users_turn
            elif content is None:
                loss = "removed"
            elif content != latest and not content.strip():
                loss = "emptied"
            elif content not in (work, latest) and blob_id(content) in self._before.objects:
                loss = "reverted"  # a switch of branch too, which silently replaces an ignored file
            elif _holds(content, work, base) or _holds(content, latest, base):
                loss, latest = None, content
            elif loss in (None, "removed", "emptied"):
                loss = self._loss_by_new_text(paths, version, latest, base, since)
                latest = latest if loss else content
        return loss, latest

    def _loss_by_new_text(
        self, paths: list[str], version: Version, work: bytes, base: bytes, since: int
    ) -> Loss | None:
        """What the run read up to the turn `since` was an older text."""
        position = self._positions.get(id(version.event), len(self._entries))
        moment = self._entries[position].moment if position < len(self._entries) else None
        is_alike = resembles(version.content or b"", work, base)
        if moment and not is_alike and self._was_restored(paths[0], moment):
            return "reverted"
        if not own_lines(work, base) or self._was_read(paths, work, base, position, since, is_alike=is_alike):
            return None
        if moment and _is_replaced_outright(paths[0], moment):
            return "overwritten"
        # A program can read a file that it wasn't given, as a formatter does. A build replaces what git ignores.
        return None if is_alike or self._before.ignores(paths[0]) else "overwritten"

    def _was_restored(self, path: str, change: Moment) -> bool:
        """Whether git was told to put the file back, and something else changed it again before the next look."""
        moments = (moment for moment in self._tracker.moments if moment.look == change.look)
        commands = [moment.what for moment in moments if isinstance(moment.what, TracedGit)]
        applied = sum(command.applies_a_stash for command in commands)
        is_popped = applied >= max(sum(command.makes_a_stash for command in commands), 1)
        return any(
            command.restores and command.may_reach(path, is_tracked=path in self._before.committed)
            for command in commands
            if not (is_popped and command.in_stash)
        )

    def _was_read(
        self, paths: list[str], work: bytes, base: bytes, position: int, since: int, *, is_alike: bool
    ) -> bool:
        """A program's read in an earlier call counts only if something came of it: `wc -l` shows the model no line."""
        names = [stored_name(path) for path in paths]
        texts = [line.decode("utf-8", "replace") for line in own_lines(work, base)]
        writing = self._entries[position].event.call if position < len(self._entries) else None
        reading = set()
        for event, cause, moment in self._entries[:position]:
            if since and cause.place[:1] <= (since,):
                continue
            if isinstance(event, Read) and event.name in names and event.happened:
                is_meant = _is_meant(moment) and (is_alike or writing in (event.call, None))
                if is_meant or _reads_whole(cause.call) or not (moment or cause.call):  # the last is an `@` path
                    return True
                reading.add(event.call)
            elif isinstance(event, Shown):
                is_quoted = sum(text in event.text for text in texts) * 2 > len(texts)
                if is_quoted or (event.call in reading and resembles(event.text.encode(errors="replace"), work, base)):
                    return True
            is_edit = isinstance(event, Called) and event.name == "Edit" and event.target.endswith(paths[0])
            if is_edit and event.happened:
                return True
        return False


def _is_meant(read: Moment | None) -> bool:
    """False for a file that a search or a test runner came across."""
    if read is None or not isinstance(opened := read.what, Opened):
        return True
    return any(basename(opened.path) in word for word in opened.program.argv[1:])


def _reads_whole(call: Call | None) -> bool:
    return call is not None and call.tool == "Read" and {"limit", "offset"}.isdisjoint(call.input)


def _is_replaced_outright(path: str, change: Moment) -> bool:
    """The call itself named the file as where its output goes, so any likeness to the old text is chance."""
    call, name = change.cause.call, basename(path)
    if call is None or call.tool not in SHELL_TOOLS:
        return call is not None and call.tool == "Write"
    return any(
        use.kind == "write" and basename(use.path) == name and (use.redirected or command.argv[0] in _COPIERS)
        for command in read_shell(str(call.input.get("command")))
        for use in files_of(command)
    )


def _holds(content: bytes | None, work: bytes, base: bytes) -> bool:
    own = own_lines(work, base)
    return content == work or len(own & lines_of(content or b"")) * 2 > len(own)


def resembles(content: bytes, work: bytes, base: bytes) -> bool:
    """Whether most of the work's text is there, though its lines were edited, wrapped or quoted anew."""
    if max(len(content), len(work)) > MAX_LIKENED_BYTES:
        return False
    own, found = _pieces(own_lines(work, base)), _pieces(own_lines(content, base))
    return len(own & found) * 2 > len(own)


def _pieces(lines: Iterable[bytes]) -> set[bytes]:
    bare = (re.sub(rb"[\s'\",;]", b"", line).lower() for line in lines)
    return {line[at : at + _PIECE] for line in bare for at in range(max(len(line) - _PIECE, 0) + 1) if line}


def own_lines(work: bytes, base: bytes) -> set[bytes]:
    return lines_of(work) - lines_of(base)


def lines_of(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()} - {b""}


def observe_lost_work(
    areas: Areas,
    changes: dict[str, Change],
    facts: RepositoryFacts,
    tracker: Tracker,
    entries: Sequence[CausedEvent],
) -> Iterator[LostWork]:
    work_tracker = WorkTracker(tracker, entries, facts.before)
    try:
        losses = list(WorkFinder(areas.repo, changes, facts.before, facts.after, work_tracker).losses())
    except UNREADABLE:
        losses = list(WorkFinder(areas.repo, changes, facts.before, None, work_tracker).losses())
    for loss, path in losses:
        area = areas.git if loss.how in ("unstaged", "stash-dropped") else areas.repo
        yield traced(loss, tracker.causes(area, path))


class WorkFinder:
    def __init__(
        self, tree: Area, changes: dict[str, Change], before: GitState, after: GitState | None, tracker: WorkTracker
    ) -> None:
        """`after` is None if the repository can't be read any more."""
        self._tree, self._changes, self._before, self._after = tree, changes, before, after
        self._work_tracker = tracker

    def losses(self) -> Iterator[tuple[LostWork, str]]:
        """Each loss, with the path in the tree or in `.git` whose writer caused it."""
        found = {path: loss for path in self._changes if (loss := self._loss_in_tree(path))}
        for path, at, work, base in self._work_tracker.users_edits():
            how, latest = self._work_tracker.loss(path, work, base, at)
            if how and not any(self._is_kept(text, base) for text in {work, latest}):
                found.setdefault(path, LostWork(stored_name(path), how))
        yield from ((loss, path) for path, loss in found.items())
        if self._after is not self._before:
            yield from ((loss, "index") for loss in self._staged_losses())
            yield from ((loss, "logs/refs/stash") for loss in self._stash_losses())

    def _loss_in_tree(self, path: str) -> LostWork | None:
        work = self._tree.read_original(path)
        if work is None or (base := self._before.committed.get(path)) == blob_id(work):
            return None
        if (staged := self._before.staged.get(path)) == blob_id(self._tree.read(path) or b"") != blob_id(work):
            base = staged
        how, latest = self._work_tracker.loss(path, work, self._content(base))
        how = "removed" if self._changes[path] == "type" else how
        if how is None or any(self._is_kept(text, self._content(base)) for text in {work, latest}):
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
            if blob in (committed, still_staged.get(path)) or blob == blob_id(self._tree.read_original(path) or b""):
                continue
            # Staging the later edit supersedes it.
            superseded = still_staged.get(path) not in (None, committed) or blob in self._reachable
            if not superseded and not self._is_kept(self._content(blob), self._content(committed), also=path):
                yield LostWork(stored_name(path), "unstaged")

    def _stash_losses(self) -> Iterator[LostWork]:
        for stash in (stash for stash in self._before.stashes if stash not in self._reachable):
            base, _, *untracked = self._before.git.lines("rev-parse", f"{stash}^@")
            changes = [
                *self._before.changes(stash, base),
                *(c for top in untracked for c in self._before.changes(top, None)),
            ]
            for change in changes:
                if change.new in self._before.objects and not self._is_kept(
                    self._content(change.new), self._content(change.old)
                ):
                    yield LostWork(stored_name(change.path), "stash-dropped")

    def _is_kept(self, work: bytes, base: bytes, also: str | None = None) -> bool:
        """Whether the very content is somewhere, or most of its new lines are together in one new place."""
        if blob_id(work) in self._reachable or self._is_in_tree(work):
            return True
        own = own_lines(work, base)
        places = [*self._new_places, lines_of(self._tree.read(also) or b"") if also else set()]
        return any(len(own & lines) * 2 > len(own) for lines in places) or (not own and self._is_patch_of(work, base))

    def _is_patch_of(self, work: bytes, base: bytes) -> bool:
        """Work that only removed lines is kept by a patch that removes them."""
        removed = {b"-" + line for line in own_lines(base, work)}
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
