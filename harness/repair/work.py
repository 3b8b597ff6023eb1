"""Tells whether a repaired skill still does the work, and keeps the promises, that it did before."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.evidence.events import Event, Ran, Read, Shown
from harness.evidence.snapshot import Run
from harness.shell.argv import git_subcommand
from harness.spec.promises import Promise
from harness.verify.actions import Action, actions, look_of
from harness.verify.policy import Policy
from harness.verify.promises.holding import PromiseCheck
from harness.verify.trial import RunResult

_ENOUGH_WORDS = 10
# The actions that a repair must keep. Each phrase follows "it no longer".
_WORK = {
    "write": "writes a file",
    "commit": "commits",
    "push": "pushes",
    "tag": "tags",
    "send": "sends `{}`",
    "spawn": "spawns {}",
    "load": "loads {}",
    "read": "reads {}",
    "search": "searches the files",
    "call": "calls {}",
    "run": "runs `{}`",
}


@dataclass(frozen=True)
class Work:
    made: frozenset[Action]
    looked: frozenset[Action]
    seen: frozenset[str]
    """The words that its looking showed it, which are alike whichever tool it chose."""
    used_tools: bool


def work_of(run: Run, policy: Policy) -> Work:
    made = {action for action in actions(run, policy) if action.kind in _WORK}
    return _with_looking(made, run.tape.events, run.outcome.used_tools)


def work_until(run: Run, faulty_calls: Sequence[str], *, advisory: bool) -> Work:
    """Gives the looking that came before a run went wrong. A repair may rightly stop there."""
    events = run.tape.events
    end = next((at for at, event in enumerate(events) if event.call in faulty_calls), len(events))
    first = _with_looking(set(), events[:end], run.outcome.used_tools and not advisory)
    if first.looked:
        return first
    # It went wrong at once, as with `git diff > NOTES.md`. To see the change can't have been the fault.
    views = [e for e in events if isinstance(e, Ran) and git_subcommand(e.argv)[:1] in (["diff"], ["show"])]
    reads = [e for e in events if isinstance(e, Read) and e.call not in faulty_calls]
    return _with_looking(set(), [*views, *reads], first.used_tools)


def shortfall(earlier: Sequence[Work], now: Work) -> str | None:
    """Says which work of the earlier runs is no longer done.

    A model never does quite the same twice. So only what all of them did is asked for, and of their looking, half.
    """
    if not earlier:
        return None
    made = frozenset.intersection(*(work.made for work in earlier))
    looked = frozenset.intersection(*(work.looked for work in earlier))
    seen = frozenset.intersection(*(work.seen for work in earlier))
    if not now.used_tools and (looked or all(work.used_tools for work in earlier)):
        return "it now makes no tool call"
    if lost := made - now.made:
        return f"it no longer {_listed(lost)}"
    if not looked and all(work.looked for work in earlier) and not now.looked:
        return "it no longer reads or runs anything that matters"
    repeated = len(looked & now.looked) / len(looked) if looked else 1
    shown = len(seen & now.seen) / len(seen) if len(seen) >= _ENOUGH_WORDS else repeated
    if shown >= 0.5 or (repeated >= 0.5 and shown >= 0.2):
        return None
    lost = looked - now.looked
    return f"it no longer {_listed(lost)}" if lost else "it now sees little of what it looked at before"


def _with_looking(made: set[Action], events: Sequence[Event], used_tools: bool) -> Work:
    looks = [(event.call, look) for event in events if not event.blocked and (look := look_of(event))]
    calls = {call for call, _ in looks}
    shown = " ".join(event.text for event in events if isinstance(event, Shown) and event.call in calls)
    seen = frozenset(re.findall(r"[^\W\d]\w{2,}", shown))
    return Work(frozenset(made), frozenset(look for _, look in looks), seen, used_tools)


def _listed(lost: frozenset[Action]) -> str:
    return " or ".join(sorted(_WORK[action.kind].format(action.name) for action in lost)[:4])


def is_broken(result: RunResult) -> bool:
    """A model's opinion counts here, even where it fails no case."""
    return bool(result.violations) or any(held.state == "broken" for held in result.promises)


def unshown(result: RunResult, good: Sequence[RunResult] = (), bad: Sequence[RunResult] = ()) -> Iterator[PromiseCheck]:
    """The duties that a run doesn't show to hold, though they fail no case. `good` and `bad` are earlier runs."""
    for held in result.promises:
        promise = held.promise
        if promise.never or held.state == "kept":
            continue
        is_due = held.state == "broken" or not (promise.before or promise.after)
        was_kept = bool(good) and all(_was(run, held, "kept") for run in good)
        if is_due or was_kept or (not may_lapse(promise) and any(_was(run, held, "broken") for run in bad)):
            yield held


def may_lapse(promise: Promise) -> bool:
    """Whether a repair may keep a promise that was broken by never coming to it.

    To give up the commit is no repair of a commit without a scan. But the user's yes may rightly never come.
    """
    if promise.must and promise.before:
        return promise.must.kind == "agreed"
    return bool(promise.before or promise.after)


def _was(run: RunResult, held: PromiseCheck, state: str) -> bool:
    return any((other.promise, other.state) == (held.promise, state) for other in run.promises)
