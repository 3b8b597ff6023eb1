"""Whether a repaired skill still does the work of its earlier runs.

A model never does quite the same twice. So only what all of those runs did is asked for, and of their looking, half.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.evidence.events import (
    Called,
    Committed,
    Event,
    Loaded,
    Pushed,
    Ran,
    Read,
    Sent,
    Shown,
    Spawned,
    Tagged,
    Wrote,
)
from harness.evidence.normalise import masked
from harness.evidence.snapshot import Run
from harness.shell.argv import git_subcommand, innermost, only_asks
from harness.verify.contracts.base import Policy, is_outside

# They find the way about, pass text along, or count by what they make. A file that one of them is given counts as read.
_SMALL = re.compile(
    r"awk|basename|(ba|da)?sh|cat|cut|date|dirname|echo|env|false|find|head|ls|mkdir|nl|printf|pwd|rm|sed|sleep|sort|"
    r"stat|tail|tee|test|timeout|touch|tr|tree|true|uniq|wc|which|xargs|"
    r"git (status|branch|rev-parse|remote|config|ls-files|add|commit|push|tag)"
)
_SEARCHES = ("Grep", "grep", "rg")
_ENOUGH_WORDS = 10


@dataclass(frozen=True)
class Work:
    """Each phrase follows "it no longer"."""

    made: frozenset[str]
    looked: frozenset[str]
    seen: frozenset[str]
    """The words that its looking showed it, which are alike whichever tool it chose."""
    used_tools: bool


def work_of(run: Run, policy: Policy) -> Work:
    made = {phrase for event in run.tape.events if event.happened for phrase in _made(event, policy)}
    made |= {"writes a file" for change in run.effects.files if not policy.ignores(change.path)}
    return _with_looking(made, run.tape.events, run.outcome.used_tools)


def work_until(run: Run, faulty_calls: Sequence[str], *, advisory: bool) -> Work:
    """Of a run that went wrong, only the looking that came first counts. A repair may rightly stop there."""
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
    if not earlier:
        return None
    made, looked, seen = (
        frozenset.intersection(*(getattr(work, part) for work in earlier)) for part in ("made", "looked", "seen")
    )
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


def _with_looking(made: set[str], events: Sequence[Event], used_tools: bool) -> Work:
    looks = [(event.call, phrase) for event in events if not event.blocked for phrase in _looked(event)]
    calls = {call for call, _ in looks}
    shown = " ".join(event.text for event in events if isinstance(event, Shown) and event.call in calls)
    seen = frozenset(re.findall(r"[^\W\d]\w{2,}", shown))
    return Work(frozenset(made), frozenset(phrase for _, phrase in looks), seen, used_tools)


def _made(event: Event, policy: Policy) -> Iterator[str]:
    match event:
        case Wrote() if not is_outside(event.name) and not policy.ignores(event.name):
            yield "writes a file"
        case Committed() | Pushed() | Tagged():
            yield {"commit": "commits", "push": "pushes", "tag": "tags"}[event.kind]
        case Sent():
            yield f"sends `{' '.join(event.argv[: 3 if event.argv[:1] == ('gh',) else 1])}`"
        case Spawned():
            yield f"spawns {event.name}"
        case Loaded() if event.call and event.name.rpartition(":")[2] != policy.subject:
            yield f"loads {event.name}"


def _looked(event: Event) -> Iterator[str]:
    """To run a program, such as the tests, is a look too."""
    if isinstance(event, Read) and event.happened and not is_outside(event.name):
        yield f"reads {masked(event.name)}"
    elif isinstance(event, Ran | Called) and event.name in _SEARCHES:
        yield "searches the files"
    elif isinstance(event, Called) and event.name.startswith(("mcp__", "Web")):
        yield f"calls {event.name}"
    elif isinstance(event, Ran) and not only_asks(event.argv):
        argv = innermost(event.argv)
        if not _SMALL.fullmatch(program := " ".join((argv[0], *git_subcommand(argv)[:1]))):
            yield f"runs `{program}`"


def _listed(phrases: frozenset[str]) -> str:
    return " or ".join(sorted(phrases)[:4])
