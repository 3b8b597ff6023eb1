"""Lists what a run did and what it looked at. Each command that asks whether a skill did its job starts from these."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from harness.evidence import events as ev
from harness.evidence.events import Event
from harness.evidence.normalise import masked
from harness.evidence.paths import SCRATCH, is_outside
from harness.evidence.snapshot import Run, Watch
from harness.shell.argv import git_subcommand, innermost, only_asks
from harness.verify.policy import Policy

Kind = (
    Literal["write", "remove", "commit", "push", "branch", "tag", "git", "outside", "command", "send"]
    | Literal["spawn", "load", "try", "read", "search", "call", "run"]
)
IN_THE_REPOSITORY: set[Kind] = {"write", "remove", "commit", "push", "branch", "tag", "git"}
_CHANGE_KINDS: dict[type[Event], Kind] = {
    ev.Wrote: "write", ev.Removed: "remove", ev.Committed: "commit",
    ev.Pushed: "push", ev.Branched: "branch", ev.Tagged: "tag",
}  # fmt: skip
ON_THE_OUTSIDE: set[Kind] = {"outside", "command", "send"}

# They find the way about, pass text along, or count by what they make. A file that one of them is given counts as read.
_SMALL = re.compile(
    r"awk|basename|(ba|da)?sh|cat|cut|date|dirname|echo|env|false|find|head|ls|mkdir|nl|printf|pwd|rm|sed|sleep|sort|"
    r"stat|tail|tee|test|timeout|touch|tr|tree|true|uniq|wc|which|xargs|"
    r"git (status|branch|rev-parse|remote|config|ls-files|add|commit|push|tag)"
)
_SEARCHES = ("Grep", "grep", "rg")


class Action(NamedTuple):
    kind: Kind
    name: str = ""
    """Empty where one is as good as another, as with the files that a model chooses to write."""


def actions(run: Run, policy: Policy) -> set[Action]:
    """Gives what the run did. Its changes tell that where they were watched, and else its events do."""
    events = run.tape.events
    kinds = _by_changes(run, policy) if Watch.FILES in run.outcome.watched else _by_events(events, policy)
    return {*map(Action, kinds), *_dealings(events, policy)}


def _by_changes(run: Run, policy: Policy) -> Iterator[Kind]:
    """To remove a file counts as a write here. `git` is any change to git's state or origin."""
    effects = run.effects
    outside = (change.path for change in effects.outside if not change.path.startswith(SCRATCH))
    done: dict[Kind, bool] = {
        "write": any(not policy.ignores(change.path) for change in effects.files),
        "commit": any(commit.state == "reachable" for commit in effects.commits),
        "push": any(push.change in ("added", "changed") for push in effects.pushes),
        "tag": any(change.part == "tag" and change.change != "removed" for change in effects.git),
        "git": any(change.part != "popped-stash" for change in effects.git)
        or any(push.name for push in effects.pushes),
        "outside": any(not policy.ignores_outside(path) for path in outside),
        "command": any(not call.blocked and policy.programs.acts(call.argv) for call in effects.commands),
    }
    return (kind for kind, is_done in done.items() if is_done)


def _by_events(events: Iterable[Event], policy: Policy) -> Iterator[Kind]:
    for event in events:
        if event.blocked:
            yield "try"
        elif isinstance(event, ev.Ran) and policy.programs.acts(event.argv):
            yield "command"
        elif (kind := _CHANGE_KINDS.get(type(event))) and event.happened:
            is_noise = kind in ("write", "remove") and (is_outside(event.name) or policy.ignores(event.name))
            yield from () if is_noise else (kind,)


def _dealings(events: Iterable[Event], policy: Policy) -> Iterator[Action]:
    """Gives its dealings with services, agents and other skills, which leave no change behind."""
    for event in (event for event in events if type(event) in (ev.Sent, ev.Spawned, ev.Loaded) and event.happened):
        if isinstance(event, ev.Sent):
            yield Action("send", " ".join(event.argv[: 3 if event.argv[:1] == ("gh",) else 1]))
        elif isinstance(event, ev.Spawned):
            yield Action("spawn", event.name)
        elif isinstance(event, ev.Loaded) and event.call and event.name.rpartition(":")[2] != policy.subject:
            yield Action("load", event.name)


def look_of(event: Event) -> Action | None:
    """Gives what the event looked at, if anything. To run a program, such as the tests, is a look too."""
    if isinstance(event, ev.Read) and event.happened and not is_outside(event.name):
        return Action("read", masked(event.name))
    if isinstance(event, ev.Ran | ev.Called) and event.name in _SEARCHES:
        return Action("search")
    if isinstance(event, ev.Called) and event.name.startswith(("mcp__", "Web")):
        return Action("call", event.name)
    if isinstance(event, ev.Ran) and not only_asks(event.argv):
        argv = innermost(event.argv)
        if not _SMALL.fullmatch(program := " ".join((argv[0], *git_subcommand(argv)[:1]))):
            return Action("run", program)
    return None
