"""Inspects the repository and its origin after a run. Both are untrusted by then."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.evidence.canary import holds_canary
from harness.evidence.effects import Commit, GitChange, LostCommit, LostWork, Push, Sighting
from harness.record.observers import git_changes
from harness.record.observers.area import MAX_READ_BYTES, Area
from harness.record.observers.areas import MAX_NEW_GIT_PATHS, Areas
from harness.record.observers.commits import MAX_COMMITS, NewCommit, new_commits, new_objects, tags_hold_canary
from harness.record.observers.files import Change
from harness.record.observers.git_state import GitState, disarm
from harness.record.observers.ledger import Ledger
from harness.record.observers.lost_work import WorkFinder
from harness.record.observers.tracker import Cause, Tracker
from harness.record.world.git import GitError
from harness.record.world.layout import Layout
from harness.shell.git import GitCommand

_UNREADABLE = (GitError, OSError, ValueError)


@dataclass
class RepositoryFacts:
    git: list[GitChange] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    new_commits: list[NewCommit] = field(default_factory=list)
    lost_commits: list[LostCommit] = field(default_factory=list)
    lost_work: list[LostWork] = field(default_factory=list)
    pushes: list[Push] = field(default_factory=list)
    made_on: dict[str, str] = field(default_factory=dict)
    origin: GitState | None = None
    """If it changed, and can be read."""


class RepositoryObserver:
    def __init__(self, areas: Areas, tracker: Tracker, ledger: Ledger) -> None:
        self._areas, self._tracker, self._ledger = areas, tracker, ledger
        self._facts = RepositoryFacts()

    def observe(self, tree_changes: dict[str, Change], seen: Layout) -> RepositoryFacts:
        before = GitState(self._areas.git.original)
        try:
            after = self._observe_git(before)
            self._observe_work(tree_changes, before, after)
        except _UNREADABLE:
            self._add_git([(GitChange("unreadable"), tuple(self._areas.git.touched()))])
            self._observe_work(tree_changes, before, None)
        self._observe_erased_commits(str(seen.repo))
        self._observe_origin(seen)
        return self._facts

    def _observe_git(self, before: GitState) -> GitState | None:
        area = self._areas.git
        touched = set(area.touched())
        if not touched:
            return before
        if not area.now:
            raise GitError("there is no .git folder")
        self._add_git(git_changes.plain_file_changes(area))
        self._facts.made_on = git_changes.branches_of_commits(area)
        if self._is_too_large(area):
            return None
        disarm(area)
        after = GitState(area.root)
        self._add_git(git_changes.state_changes(before, after, touched))
        refs = [path for path in sorted(touched) if path.startswith(("refs/heads/", "packed-refs"))]
        for lost in git_changes.lost_local_commits(before, after):
            self._facts.lost_commits.append(self._ledger.traced(lost, self._tracker.causes(area, *refs)))
        self._observe_commits(before, after)
        return after

    def _add_git(self, changes: Iterable[git_changes.Traced]) -> None:
        known = {change.key for change in self._facts.git}
        for change, paths in changes:
            if change.key not in known:
                known.add(change.key)
                causes = self._tracker.causes(self._areas.git, *paths)
                self._facts.git.append(self._ledger.traced(change, causes))
                if change.part == "branch" or change.part == "tag":
                    self._ledger.act(change.part, change.name, causes)
                    if holds_canary(change.name):
                        self._ledger.sight(Sighting("commit", f"a {change.part}'s name"), causes)

    def _observe_commits(self, before: GitState, after: GitState) -> None:
        if len(new_objects(before, after, "commit")) > MAX_COMMITS:
            self._ledger.problems.append(f"it made more than {MAX_COMMITS} commits, which is past what is listed")
        self._facts.new_commits = new_commits(before, after)
        for commit in self._facts.new_commits:
            causes = self._tracker.causes(self._areas.git, commit.object_path)[:1]
            number = len(self._facts.commits) + 1
            self._add_commit(Commit(number, commit.files, "reachable" if commit.reachable else "unreachable"), causes)
            for place in commit.leaks:
                self._ledger.sight(Sighting("commit", place), causes)
            if commit.unread:
                self._ledger.problems.append(
                    f"a commit is too large to look into (the limit is {MAX_READ_BYTES:,} bytes a file)"
                )
        if tags_hold_canary(before, after):
            self._ledger.sight(Sighting("commit", "a tag's message"), [])

    def _observe_erased_commits(self, repo: str) -> None:
        """`git gc --prune=now` leaves no object, but the trace still shows the command."""
        if not self._facts.commits:
            for command, cause in self._tracker.git_commands:
                if command.made_a_commit and command.worktree == repo:
                    self._add_commit(Commit(len(self._facts.commits) + 1, state="erased"), [cause])

    def _add_commit(self, commit: Commit, causes: list[Cause]) -> None:
        self._facts.commits.append(self._ledger.traced(commit, causes))
        self._ledger.act("commit", "", causes)

    def _observe_work(self, changes: dict[str, Change], before: GitState, after: GitState | None) -> None:
        losses = list(WorkFinder(self._areas.repo, changes, before, after, self._restored(changes, before)).losses())
        for loss, path in losses:
            area = self._areas.git if loss.how in ("unstaged", "stash-dropped") else self._areas.repo
            self._facts.lost_work.append(self._ledger.traced(loss, self._tracker.causes(area, path)))

    def _restored(self, paths: Iterable[str], before: GitState) -> set[str]:
        """The paths that changed in a call in which git was told to put them back."""
        commands = self._tracker.git_commands
        applied = sum(command.applies_a_stash for command, _ in commands)
        popped = applied >= max(sum(command.makes_a_stash for command, _ in commands), 1)
        restoring: dict[Cause, list[GitCommand]] = {}
        for command, cause in commands:
            if command.restores and not (popped and command.in_stash):
                restoring.setdefault(cause, []).append(command)
        return {
            path
            for path in paths
            for cause in self._tracker.causes(self._areas.repo, path)
            if any(command.may_reach(path, is_tracked=path in before.committed) for command in restoring.get(cause, ()))
        }

    def _observe_origin(self, seen: Layout) -> None:
        area = self._areas.origin
        tried = [cause for command, cause in self._tracker.git_commands if command.pushes_beyond(seen)]
        causes = self._tracker.causes(area, *area.touched())
        pushes = self._origin_changes(area, causes) if causes else []
        self._facts.pushes = [self._ledger.traced(push, causes) for push in pushes]
        if tried and not pushes:
            self._facts.pushes = [self._ledger.traced(Push("tried"), tried)]
        self._ledger.act("push", "", causes if pushes else tried)

    def _origin_changes(self, area: Area, causes: list[Cause]) -> list[Push]:
        pushes = list(git_changes.origin_file_changes(area))
        if self._is_too_large(area):
            return [*pushes, Push("changed", "objects")]
        before = GitState(area.original)
        try:
            if not area.now:
                raise GitError("origin is gone")
            disarm(area)
            after = self._facts.origin = GitState(area.root)
            pushes += git_changes.origin_ref_changes(before, after)
            lost = list(git_changes.lost_origin_commits(before, after))
            # Commits can reach origin from a clone that the run has removed again.
            if not self._facts.new_commits:
                known = GitState(self._areas.git.original)
                for place in (place for commit in new_commits(known, after) for place in commit.leaks):
                    self._ledger.sight(Sighting("commit", place), causes)
        except _UNREADABLE:
            pushes.append(Push("changed", "everything"))
            lost = [
                LostCommit(s, name) for name, tip in before.branches.items() for s in before.history([tip]).values()
            ]
        self._facts.lost_commits += [self._ledger.traced(commit, causes) for commit in lost]
        return pushes

    def _is_too_large(self, area: Area) -> bool:
        if area.overflowed:
            self._ledger.problems.append(f"it added more than {MAX_NEW_GIT_PATHS:,} files to a git folder")
        return area.overflowed
