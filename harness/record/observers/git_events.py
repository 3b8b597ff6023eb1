"""The events of git: commits with the branch that they were made on, pushes, and other moves of branches and tags."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby

from msgspec.structs import replace

from harness.evidence.events import AnyEvent, Branched, Committed, OnFile, Pushed, Removed, Tagged, Wrote
from harness.evidence.paths import stored_name
from harness.record.observers.area import Area, Areas
from harness.record.observers.changes import RefMove
from harness.record.observers.git_state import MAX_COMMITS, GitState, NewCommit, blob_id
from harness.record.observers.repository import RepositoryFacts
from harness.record.observers.trace import TracedGit
from harness.record.observers.tracker import Moment, Tracker
from harness.world.git import GitError
from harness.world.layout import Layout

Found = Iterator[tuple[Moment, AnyEvent]]
_MOVING = {"checkout", "switch", "bisect"}
_COMMITTING = {"am", "cherry-pick", "commit", "merge", "rebase", "revert"}


def git_events(areas: Areas, tracker: Tracker, facts: RepositoryFacts, seen: Layout) -> Found:
    moves = [(moment, moment.what) for moment in tracker.moments if isinstance(moment.what, RefMove)]
    yield from _local([pair for pair in moves if pair[1].area is areas.git], tracker, facts, areas, seen)
    pushes = [(moment, move) for moment, move in moves if move.area is areas.origin and move.ref != "HEAD"]
    yield from ((moment, _push(move, facts.origin, GitState(areas.origin.original))) for moment, move in pushes)
    yield from _pushes_that_moved_nothing(tracker, {moment for moment, _ in pushes}, seen)


def _local(
    moves: list[tuple[Moment, RefMove]], tracker: Tracker, facts: RepositoryFacts, areas: Areas, seen: Layout
) -> Found:
    unplaced = {commit.id: commit for commit in facts.new_commits if not commit.is_stash}
    for moment, move in moves:
        name = _short(move.ref)
        made = [] if move.ref.startswith("refs/tags/") else _reached(move.new, unplaced)
        for commit in made:
            yield moment, _commit(unplaced.pop(commit.id), name, facts, areas.repo)
        if move.ref != "HEAD" and not (made and move.old):
            yield moment, Tagged(name=name) if move.ref.startswith("refs/tags/") else Branched(name=name)
    # No look found these on a branch: `commit-tree` made them, or their branch came and went between two looks.
    for commit in unplaced.values():
        cause = (tracker.causes(areas.git, commit.object_path) or [tracker.cause()])[0]
        event = _commit(commit, "", facts, areas.repo)
        yield Moment(event, cause, cause.place, None), event
    if not facts.new_commits:
        for moment in tracker.moments:
            if isinstance(git := moment.what, TracedGit) and git.made_a_commit and git.worktree == str(seen.repo):
                yield moment, Committed(name=git.branch, cut=True)  # it was erased again


def _reached(tip: str | None, commits: dict[str, NewCommit]) -> list[NewCommit]:
    """Those that the tip leads to, parents first."""
    found, pending = set(), [tip]
    while pending:
        if (commit := commits.get(pending.pop() or "")) and commit.id not in found:
            found.add(commit.id)
            pending += commit.parents
    return [commit for commit in commits.values() if commit.id in found]


def _commit(commit: NewCommit, branch: str, facts: RepositoryFacts, tree: Area) -> Committed:
    def was_uncommitted(path: str) -> bool:
        committed, work = facts.before.committed.get(path), tree.read_original(path)
        is_edited = path not in tree.before and committed if work is None else blob_id(work) != committed
        return bool(is_edited) or facts.before.staged.get(path) != committed

    changed = (change.path for change in commit.changes if change.new != facts.before.committed.get(change.path))
    took = tuple(stored_name(path) for path in changed if was_uncommitted(path))
    dropped = not commit.reachable and not (facts.origin and commit.id in facts.origin.objects)
    branch = facts.made_on.get(commit.id, branch)
    return Committed(name=branch, text=commit.message, files=commit.files, took=took, dropped=dropped)


def _push(move: RefMove, origin: GitState | None, original: GitState) -> Pushed:
    if move.new is None:
        return Pushed(name=_short(move.ref))
    known = [move.old] if move.old else original.refs.values()
    with suppress(GitError):
        if origin:
            revisions = "".join(f"{line}\n" for line in (move.new, *(f"^{tip}" for tip in known))).encode()
            messages = origin.git.records("log", "-z", "--format=%B", f"-{MAX_COMMITS}", "--stdin", stdin=revisions)
            text = "\n\n".join(message.strip() for message in reversed(messages))
            return Pushed(name=_short(move.ref), text=text, cut=len(messages) == MAX_COMMITS)
    return Pushed(name=_short(move.ref), cut=True)


def _pushes_that_moved_nothing(tracker: Tracker, moved: set[Moment], seen: Layout) -> Found:
    """They failed, or origin was up to date."""
    by_call: defaultdict[object, list[Moment]] = defaultdict(list)
    for moment in tracker.moments:
        if moment in moved or (isinstance(moment.what, TracedGit) and moment.what.pushes_beyond(seen)):
            by_call[moment.place].append(moment)
    for moments in by_call.values():
        stretches = [list(group) for _, group in groupby(moments, moved.__contains__)]
        for number, stretch in enumerate(stretches, 1):
            for moment in stretch:
                is_followed = number < len(stretches)
                if isinstance(git := moment.what, TracedGit) and (git.exit_code != 0 or not is_followed):
                    for name in git.destinations:
                        # Only origin's branches and tags are watched, so another ref or remote may have moved.
                        is_watched = git.remote != "" and not name.removeprefix("refs/tags/").startswith("refs/")
                        failed = git.exit_code != 0
                        yield moment, Pushed(name=name, failed=failed, unchanged=is_watched and not failed)


def _short(ref: str) -> str:
    return stored_name(ref.split("/", 2)[-1])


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
                    if id(event) in self._looks and self._is_checkout(event, contents[at], contents[at + 1]):
                        yield event

    def _is_checkout(self, event: Wrote | Removed, old: bytes | None, new: bytes | None) -> bool:
        """A worktree came or went, or HEAD moved and the file went from one commit's text to the other's."""
        look, worktree = self._looks[id(event)], self._worktree_of(event.name)
        path, verbs = event.name.removeprefix(worktree), self._verbs[look]
        if worktree and (path == ".git" or (new is None and (look, f"{worktree}.git") in self._removed)):
            return True
        was, now = (heads.get(self._worktrees.get(worktree, ""), "") for heads in self._tracker.heads[look : look + 2])
        if "merge" in verbs and self._was_there(now, look):  # a fast-forward
            verbs = verbs - {"merge"} | {"checkout"}
        is_filled = bool(worktree) and old is None and ("worktree" in verbs or "reset" in verbs or not was)
        has_moved = was != now and bool(verbs & _MOVING) and self._holds(was, path, old)
        return (is_filled or has_moved) and not verbs & _COMMITTING and self._holds(now, path, new)

    def _was_there(self, commit: str, look: int) -> bool:
        is_new = any(commit == new.id for new in self._facts.new_commits)
        return not is_new or any(commit in heads.values() for heads in self._tracker.heads[: look + 1])

    def _round_trips(
        self, events: list[Wrote | Removed], contents: list[bytes | None], area: Area
    ) -> Iterator[Wrote | Removed]:
        """What git changed and took back, as in `git stash; pytest; git stash pop`."""
        start = 0
        for at, event in enumerate(events, 1):
            content = contents[at]
            is_beside_git = self._verbs[self._looks.get(id(event), -1)] & {"stash", *_MOVING}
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
        state = self._facts.after or self._facts.before
        with suppress(GitError):
            return {stored_name(path): blob for path, blob in state.tree(commit).items()} if commit else None
        return None
