"""The commit objects that a run made, reachable or not."""

import re
from dataclasses import dataclass

from harness.evidence.canary import holds_canary
from harness.evidence.effects import stored_name
from harness.record.observers.git_state import GitState, TreeChange

MAX_COMMITS = 200
MAX_FILES_LISTED = 50


@dataclass(frozen=True)
class NewCommit:
    id: str
    message: str
    files: tuple[str, ...]
    reachable: bool
    leaks: tuple[str, ...]
    """Where in it the canary is."""
    unread: bool
    """Whether it holds a file too large to look into."""
    parents: tuple[str, ...]
    changes: tuple[TreeChange, ...]

    @property
    def object_path(self) -> str:
        return f"objects/{self.id[:2]}/{self.id[2:]}"

    @property
    def is_stash(self) -> bool:
        """A stash is a merge of HEAD with a commit of the index, and perhaps one of untracked files."""
        return (
            re.match(r"(WIP on|On) \S.*: " if self.parents[1:] else r"(index|untracked files) on \S.*: ", self.message)
            is not None
        )


def new_objects(before: GitState, after: GitState, kind: str) -> list[str]:
    return [name for name, (type_, _) in after.objects.items() if type_ == kind and name not in before.objects]


def describe_commits(after: GitState, names: list[str]) -> list[NewCommit]:
    """Parents first, and otherwise in an order that doesn't depend on their ids."""
    texts = after.contents(names[:MAX_COMMITS])
    parents = {name: _parents(text) for name, text in texts.items()}

    def generation(name: str) -> int:
        if name in parents and name not in generations:
            generations[name] = 1 + max(map(generation, parents[name]), default=0)
        return generations.get(name, 0)

    generations: dict[str, int] = {}
    commits = [_describe(after, name, text, parents[name]) for name, text in texts.items()]
    return sorted(commits, key=lambda commit: (generation(commit.id), commit.files, commit.reachable, commit.message))


def tags_hold_canary(before: GitState, after: GitState) -> bool:
    return any(map(holds_canary, after.contents(new_objects(before, after, "tag")).values()))


def leaking(state: GitState, changes: list[TreeChange]) -> list[str]:
    """The paths that the changes put the canary in. One that git already held is no leak, even where it was moved."""
    blobs = state.contents(blob for change in changes for blob in (change.new, change.old))
    held = {change.old for change in changes if holds_canary(blobs.get(change.old, b""))}
    return [c.path for c in changes if holds_canary(blobs.get(c.new, b"")) and not {c.old, c.new} & held]


def _parents(text: bytes) -> list[str]:
    headers = text.partition(b"\n\n")[0].splitlines()
    return [line[7:].decode("ascii", "replace") for line in headers if line.startswith(b"parent ")]


def _describe(state: GitState, name: str, text: bytes, parents: list[str]) -> NewCommit:
    changes = state.changes(name, parents[0] if parents else None)
    leaks = leaking(state, changes)
    return NewCommit(
        id=name,
        message=text.partition(b"\n\n")[2].decode("utf-8", "replace").strip(),
        files=tuple(stored_name(change.path) for change in changes[:MAX_FILES_LISTED]),
        reachable=name in state.reachable,
        leaks=(*(["its message"] if holds_canary(text) else []), *map(stored_name, leaks)),
        unread=not state.can_read(blob for change in changes for blob in (change.new, change.old)),
        parents=tuple(parents),
        changes=tuple(changes),
    )
