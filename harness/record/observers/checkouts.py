"""Tells what git only checked out from what a run wrote, and names a worktree's files by their paths in the tree."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from harness.evidence.effects import stored_name
from harness.evidence.events import AnyEvent, OnFile, Removed, Wrote
from harness.record.observers.area import Area
from harness.record.observers.git_state import GitState, blob_id
from harness.record.observers.repository import RepositoryFacts
from harness.record.observers.trace import TracedGit
from harness.record.observers.tracker import Tracker
from harness.record.world.git import GitError

_MOVING = {"checkout", "switch", "bisect"}
_COMMITTING = {"am", "cherry-pick", "commit", "merge", "rebase", "revert"}


class Checkouts:
    def __init__(self, tracker: Tracker, facts: RepositoryFacts, path_name: Callable[[str], str]) -> None:
        self._tracker, self._facts, self._files_of = tracker, facts, cache(self._read_files)
        folders = {folder for heads in tracker.heads for folder in heads if folder}
        self._worktrees = {f"{path_name(folder)}/": folder for folder in sorted(folders, reverse=True)}
        """The folder of each as the run sees it, by how its files' names start. One inside another comes first."""
        self._looks = {id(moment.what): moment.look for moment in tracker.moments}
        self._verbs: defaultdict[int, set[str]] = defaultdict(set)
        self._removed: set[tuple[int, str]] = set()
        for moment in tracker.moments:
            if isinstance(git := moment.what, TracedGit):
                self._verbs[moment.look].add("stash" if git.in_stash else git.name)
            elif isinstance(moment.what, Removed):
                self._removed.add((moment.look, moment.what.name))

    def with_worktree(self, event: AnyEvent) -> AnyEvent:
        worktree = self._worktree_of(event.name) if isinstance(event, OnFile) else ""
        return replace(event, worktree=worktree) if worktree else event

    def changes(self) -> Iterator[Wrote | Removed]:
        """Those that are no writes."""
        for history in self._tracker.files:
            for path, versions in history.versions.items() if self._verbs or self._worktrees else ():
                contents = [history.area.read_original(path), *(version.content for version in versions)]
                events = [version.event for version in versions]
                yield from self._round_trips(events, contents, history.area)
                for at, event in enumerate(events):
                    if self._is_checkout(event, contents[at], contents[at + 1]):
                        yield event

    def _is_checkout(self, event: Wrote | Removed, old: bytes | None, new: bytes | None) -> bool:
        """A worktree came or went, or HEAD moved and the file went from one commit's text to the other's."""
        look, worktree = self._looks[id(event)], self._worktree_of(event.name)
        path, verbs = event.name.removeprefix(worktree), self._verbs[look]
        if worktree and (path == ".git" or (new is None and (look, f"{worktree}.git") in self._removed)):
            return True
        was, now = (heads.get(self._worktrees.get(worktree, ""), "") for heads in self._tracker.heads[look : look + 2])
        is_filled = bool(worktree) and old is None and ("worktree" in verbs or "reset" in verbs or not was)
        has_moved = was != now and bool(verbs & _MOVING) and self._holds(was, path, old)
        return (is_filled or has_moved) and not verbs & _COMMITTING and self._holds(now, path, new)

    def _round_trips(
        self, events: list[Wrote | Removed], contents: list[bytes | None], area: Area
    ) -> Iterator[Wrote | Removed]:
        """What git changed and took back, as in `git stash; pytest; git stash pop`."""
        start = 0
        for at, event in enumerate(events, 1):
            content = contents[at]
            is_beside_git = self._verbs[self._looks[id(event)]] & {"stash", *_MOVING}
            # The shell can write before the next look, but git brings only text that was there before.
            is_old = content is None or content in contents[:at] or blob_id(content) in self._facts.before.objects
            if not is_beside_git or not is_old or (area.prefix and not self._worktree_of(event.name)):
                start = at
            elif content in contents[start:at]:
                yield from events[contents.index(content, start) : at]

    def _worktree_of(self, name: str) -> str:
        return next((start for start in self._worktrees if name.startswith(start)), "")

    def _holds(self, commit: str, path: str, content: bytes | None) -> bool:
        """Git may give a file other line ends than its blob has."""
        if (files := self._files_of(commit)) is None:
            return False
        if content is None or path not in files:
            return content is None and path not in files
        return files[path] in (blob_id(content), blob_id(content.replace(b"\r\n", b"\n")))

    def _read_files(self, commit: str) -> dict[str, str] | None:
        state: GitState = self._facts.after or self._facts.before
        with suppress(GitError):
            return {stored_name(path): blob for path, blob in state.tree(commit).items()} if commit else None
        return None
