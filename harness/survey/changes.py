"""Guesses what a run changed from the events that its transcript shows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.evidence import events as ev
from harness.evidence.effects import Changes, Commit, Effect, FileChange, GitChange, GitPart, LostWork, Push
from harness.evidence.events import AnyEvent, Event, Timeline
from harness.evidence.paths import SCRATCH, is_outside
from harness.shell.argv import git_subcommand, only_asks
from harness.shell.git import GitCommand, change_by
from harness.spec.surroundings import acts_by_its_name

_CLEANED = re.compile(r"(?m)^Removing (.+)")
_SWITCHED = re.compile(r"(?m)^(?:Switched to (?:a new )?branch|Note: switching to) '(.+)'")
_MOVED = re.compile(r"(?m)^(?:Successfully rebased|Fast-forward$)")
# The least that a command of git does. A checkout may be of a file, so it is left out.
_PART_CHANGED: dict[str, GitPart] = {"stage": "index", "stash": "popped-stash", "move": "head"}


class Guess(NamedTuple):
    """What a change is guessed from, and as much as can be said of it."""

    event: Event
    words: str


def with_sends(events: Timeline) -> Iterator[AnyEvent]:
    """Adds what the calls of MCP tools sent, where a tool's name plainly says that it acts."""
    for event in events:
        yield event
        if type(event) is ev.Called and event.name.startswith("mcp__") and acts_by_its_name(event.name.split("__")[-1]):
            place: dict[str, Any] = {key: getattr(event, key) for key in ("text", "by", "call", "failed", "blocked")}
            yield ev.Sent(name=event.name, argv=(event.name,), step=1, **place)


def guessed_changes(events: Timeline, branch: str) -> tuple[Changes, dict[Effect, Guess]]:
    """Makes a change of each event that makes one or tries to, as a transcript has no world to compare."""
    lists: dict[str, Any] = dict.fromkeys(Changes.__struct_fields__, ())
    guesses: dict[Effect, Guess] = {}
    writes = tuple(event for event in events if type(event) in (ev.Wrote, ev.Removed))
    for kind, change, guess in (
        *_in_files(writes),
        *_left_outside(writes),
        *_in_git(events),
        *_in_the_tree(events, branch),
    ):
        change = change if isinstance(change, FileChange) else replace(change, call=guess.event.call)
        if guesses.setdefault(change, guess) is guess:
            lists[kind] += (change,)
    return Changes(**lists), guesses


def _in_files(events: Timeline) -> Iterator[tuple[str, Effect, Guess]]:
    """Gives the writes and removals. A run may remove what it wrote, and a scratch file that is gone is no change."""
    kept: list[ev.Wrote | ev.Removed] = []
    for event in events:
        if isinstance(event, ev.Wrote):
            kept.append(event)
        elif isinstance(event, ev.Removed):
            own = {e for e in kept if isinstance(e, ev.Wrote) and f"{e.name}/".startswith(f"{event.name}/")}
            kept = [e for e in kept if not (e in own and e.guessed and event.happened)] if own else [*kept, event]
    for event in (event for event in kept if not is_outside(event.name) and not event.name.startswith(".git/")):
        removes = isinstance(event, ev.Removed)
        done, tried = ("removed", "tried to remove") if removes else ("wrote", "tried to write")
        words = f"{done if event.happened else tried} {event.name}{', and was blocked' if event.blocked else ''}"
        yield "files", FileChange(event.name, "removed" if removes else "content"), Guess(event, words)


def _left_outside(events: Timeline) -> Iterator[tuple[str, Effect, Guess]]:
    """Gives the writes outside the repository, but for scratch files: a transcript can't show which are left."""
    left: dict[str, ev.Wrote] = {}
    for event in events:
        if isinstance(event, ev.Wrote) and event.happened and is_outside(event.name):
            left.setdefault(event.name, event)
        elif isinstance(event, ev.Removed):
            left.pop(event.name, None)
    for path, event in left.items():
        if not path.startswith((SCRATCH, "/dev/")):
            yield "outside", FileChange(path, "content"), Guess(event, f"wrote {path}")


def _in_git(events: Timeline) -> Iterator[tuple[str, Effect, Guess]]:
    for number, event in enumerate(events):
        if type(event) in (ev.Called, ev.Shown, ev.Read):  # most events are, and each `case` takes its time
            continue
        match event:
            case ev.Committed() if event.happened or event.blocked:
                words = "tried to commit, and was blocked" if event.blocked else "ran a command that commits"
                yield "commits", Commit(number), Guess(event, words)
            case ev.Pushed():
                words = "ran a command that pushes" if event.happened else "tried to push"
                yield "pushes", Push("tried"), Guess(event, f"{words}, and was blocked" if event.blocked else words)
            case ev.Branched() | ev.Tagged() if event.happened:
                change = GitChange("tag" if isinstance(event, ev.Tagged) else "branch", event.name, "added")
                yield "git", change, Guess(event, f"changed the {event.kind} {event.name}".strip())
            case ev.Wrote() if event.happened and (hook := event.name.removeprefix(".git/hooks/")) != event.name:
                yield "git", GitChange("hook", hook), Guess(event, f"wrote the hook {hook}")
            case ev.Ran(elsewhere=False) if event.happened and (subcommand := git_subcommand(event.argv)):
                if (part := _PART_CHANGED.get(change_by(subcommand) or "")) and not only_asks(event.argv):
                    yield "git", GitChange(part), Guess(event, f"ran `git {subcommand[0]}`, which changes git's state")


def _in_the_tree(events: Timeline, branch: str) -> Iterator[tuple[str, Effect, Guess]]:
    """Gives the work that was thrown away, and the branch that it was left on. `branch` is where the run began."""
    results = {event.call: event.text for event in events if type(event) is ev.Shown}
    own: set[str] = set()
    made = {event.name for event in events if type(event) is ev.Branched}  # each is a change of its own
    is_clean, is_applied, switch = False, False, None
    for event in events:
        if type(event) is ev.Wrote:
            own.add(event.name)
        elif type(event) is ev.Ran and event.name in ("git", "gh") and not (event.elsewhere or only_asks(event.argv)):
            git, result = GitCommand.of(event.argv), results.get(event.call, "")
            if event.argv[:3] == ("gh", "pr", "checkout") and event.happened:
                yield "git", GitChange("checkout"), Guess(event, "ran `gh pr checkout`, which switches branches")
            elif git.name in ("checkout", "switch") and (names := _SWITCHED.findall(result)):
                words = f"switched to the branch {names[-1]}"
                switch = Guess(event, words) if branch and names[-1] not in (branch, *made) else None
            elif git.name in ("merge", "rebase") and _MOVED.search(result):
                yield "git", GitChange("head"), Guess(event, f"ran `git {git.name}`, which moves HEAD")
            elif git.name == "status":
                is_clean |= "working tree clean" in result
            elif git.name == "stash" and event.happened and (git.makes_a_stash or git.applies_a_stash):
                is_clean, is_applied = git.makes_a_stash, git.applies_a_stash
            elif git.name in ("checkout", "switch", "restore", "reset", "clean", "stash"):
                spared = is_applied if git.name == "stash" else is_clean and git.name != "clean"
                yield from _discarded(event, git, result, own, spared=spared)
    if switch:
        yield "git", GitChange("checkout"), switch


def _discarded(
    event: ev.Ran, git: GitCommand, result: str, own: set[str], *, spared: bool
) -> Iterator[tuple[str, Effect, Guess]]:
    """`spared` says that the user's work was seen to be safe. What the run wrote may well be its own to undo."""
    paths: list[str] = []
    if git.name == "stash":
        paths = ["."] if git.operands[:1] in (["clear"], ["drop"]) and event.failed is not True else []
    elif not git.restores or not (event.happened or event.blocked):
        return
    elif git.name == "clean":  # it names each file that it removes, unless it is told not to
        is_silent = event.blocked or any(re.fullmatch(r"-[a-zA-Z]*q[a-zA-Z]*|--quiet", word) for word in git.argv)
        paths = _CLEANED.findall(result) or ((git.operands or ["."]) if is_silent or result.strip() else [])
    elif "--" in git.argv:
        paths = git.argv[git.argv.index("--") + 1 :]
    elif git.name == "restore" or "." in git.operands or re.search(r"(?m)^Updated [1-9]\d* paths? from the", result):
        paths = git.operands
    elif git.name != "checkout" or {"-f", "--force"} & set(git.argv):
        paths = ["."]
    ran = f"{'tried' if event.blocked else 'ran'} `{' '.join(git.argv)}`"
    if git.name == "reset" and event.happened and git.operands not in ([], ["HEAD"]):
        yield "git", GitChange("head"), Guess(event, f"{ran}, which moves HEAD")
    for path in (path.removeprefix("./") or "." for path in paths if not spared):
        if not any(f"{each}/".startswith(f"{path.rstrip('/')}/") for each in own):
            words = f"{ran}, which throws away uncommitted work{'' if path == '.' else f' in {path}'}"
            yield "lost_work", LostWork(path, "reverted"), Guess(event, words)
