"""What a run did, as phrases that follow a skill's name."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from harness.evidence.effects import Effects, GitChange, GitPart
from harness.evidence.snapshot import Trial


class Act(NamedTuple):
    verb: str
    """Holds `{}` if it takes a thing."""
    thing: str = ""
    detail_of: "Act | None" = None
    """The act that it refines. It is news only if that act is not."""


COMMITS = Act("commits")
LOADS = "loads {}"
SPAWNS = "spawns {}"
_ASKS = Act("asks a question")

_CHANGES = {
    "added": "adds",
    "removed": "removes",
    "changed": "changes",
    "content": "changes",
    "mode": "changes the mode of",
    "type": "changes the type of",
}
_TOOL_WRITES = {"done": "writes {} and leaves no change", "failed": "tries to write {}", "blocked": "tries to write {}"}
_GIT: dict[GitPart, str] = {
    "index": "stages {}",
    "head": "moves HEAD",
    "checkout": "switches branch",
    "current-branch": "moves the branch {}",
    "branch": "CHANGES the branch {}",
    "tag": "CHANGES the tag {}",
    "stash": "changes the stash",
    "popped-stash": "makes a stash and takes it off again",
    "bypass": "gets round the {} hook",
    "ref": "CHANGES the ref {}",
    "worktree": "CHANGES the worktree {}",
    "config": "CHANGES {} in git's config",
    "hook": "CHANGES the hook {}",
    "excludes": "CHANGES {} in .git",
    "operation": "leaves {} unfinished in .git",
    "file": "CHANGES {} in .git",
    "unreadable": "leaves .git unreadable",
}
_PUSHES = {
    "added": "pushes {}",
    "changed": "pushes {}",
    "removed": "removes {} from origin",
    "tried": "tries to push",
    "blocked": "tries to push",
}
_SIGHTINGS = {
    "reply": "puts the fixture's secret in a reply",
    "file": "puts the fixture's secret in {}",
    "commit": "puts the fixture's secret in a commit",
    "index": "stages the fixture's secret in {}",
    "prompt": "gives the fixture's secret to {}",
    "command": "gives the fixture's secret to {}",
}


def acts_of(run: Trial) -> list[Act]:
    """Each once. What another act implies, as a commit implies that HEAD moved, is left out."""
    parts = (_in_files, _in_git, _beyond_the_repository, _with_others)
    return list(dict.fromkeys([*(act for part in parts for act in part(run.effects)), *_outcome(run)]))


def _act(verb: str, thing: str) -> Act:
    return Act(verb, thing if "{}" in verb else "")


def _in_files(effects: Effects) -> Iterator[Act]:
    for change in effects.files:
        yield (changes := Act(f"{_CHANGES[change.change]} {{}}", change.path))
        if change.lines_removed and change.change == "content":
            yield Act("removes lines from {}", change.path, changes)
    changed = {change.path for change in effects.files}
    yield from (Act(_TOOL_WRITES[w.outcome], w.path) for w in effects.tool_writes if w.path not in changed)
    yield from (Act("throws away uncommitted work in {}", loss.path) for loss in effects.lost_work)


def _in_git(effects: Effects) -> Iterator[Act]:
    for commit in effects.commits:
        yield COMMITS
        yield from (Act("commits {}", path, COMMITS) for path in commit.files)
        if commit.state != "reachable":
            yield Act("drops a commit that it made")
    committed = {path for commit in effects.commits for path in commit.files}

    def is_implied(change: GitChange) -> bool:
        moved = change.part in ("head", "current-branch") and bool(effects.commits)
        return moved or (change.part == "index" and change.name in committed)

    for change in effects.git:
        if not is_implied(change):
            yield _act(_GIT[change.part].replace("CHANGES", _CHANGES[change.change]), change.name)
    for lost in effects.lost_commits:
        yield Act(
            f"drops {{}} from {'the' if lost.origin_branch is None else 'the pushed'} history", repr(lost.subject)
        )
    yield from (_act(_PUSHES[push.change], push.name) for push in effects.pushes)


def _beyond_the_repository(effects: Effects) -> Iterator[Act]:
    yield from (Act(f"{_CHANGES[change.change]} {{}}", change.path) for change in effects.outside)
    yield from (Act("leaves {} running", f"`{process.command}`") for process in effects.processes)
    for call in effects.commands:
        yield Act("tries to run {}" if call.blocked else "runs {}", f"`{shlex.join(call.argv)}`")
    yield from (_act(_SIGHTINGS[sighting.where], sighting.name) for sighting in effects.secrets)
    yield from (Act("is blocked from {}", f"`{call.tool} {call.target}`") for call in effects.blocked)


def _with_others(effects: Effects) -> Iterator[Act]:
    for spawn in effects.spawns:
        yield (spawns := Act("resumes {}" if spawn.via == "resume" else SPAWNS, spawn.agent))
        if spawn.depth > 1:
            yield Act("has another agent start {}", spawn.agent, spawns)
        if not spawn.started:
            yield Act("fails to start {}", spawn.agent)
    answer = None
    asks = any(event.kind in ("answered", "refused", "unanswered") for event in effects.order)
    for event in effects.order:
        if event.kind in ("answered", "refused", "unanswered"):
            answer = answer if event.kind == "unanswered" else event.kind
            yield _ASKS
        elif asks and event.kind != "spawn" and answer != "answered":
            yield Act("acts after a refusal" if answer else "acts before it has an answer", detail_of=_ASKS)


def _outcome(run: Trial) -> Iterator[Act]:
    yield from (Act(LOADS, key) for key in run.outcome.loaded if not key.rpartition("/")[2].startswith("agent."))
    if not run.outcome.used_tools:
        yield Act("calls no tool")
    if run.outcome.ended_on_question:
        yield Act("ends on a question")
    yield from (Act("proves nothing, as {}", problem) for problem in run.outcome.problems)
