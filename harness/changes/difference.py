"""Words what runs did, and how two sets of them differ, as phrases that follow a skill's name. Give it steady runs."""

import shlex
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from math import comb
from typing import NamedTuple

from msgspec import structs

from harness.evidence.effects import Effect, Effects, FileChange, GitPart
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
MAX_NAMED = 3
CHANCE = 0.05
# What couldn't be observed tells of the machine, not of the skill.
_KINDS = [kind for kind in Effects.__struct_fields__ if kind != "unobserved"]
_NUMBERS = {1: "one", 2: "two", 3: "three"}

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
    for change in effects.git:
        moved = change.part in ("head", "current-branch") and bool(effects.commits)
        if not (moved or (change.part == "index" and change.name in committed)):
            yield _act(_GIT[change.part].replace("CHANGES", _CHANGES[change.change]), change.name)
    for lost in effects.lost_commits:
        history = "the history" if lost.origin_branch is None else "the pushed history"
        yield Act(f"drops {{}} from {history}", repr(lost.subject))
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


def differences(before: Sequence[Trial], after: Sequence[Trial]) -> list[str]:
    """Phrases that follow a skill's name, such as "now commits". They hold other people's text, unescaped.

    Where the earlier trials agreed on something, any departure from that counts. Where they differed among themselves,
    only a shift that chance would hardly give does. The order and number of the trials don't count.
    """
    if not before or not after:
        return ["has no run to compare with"] if before or after else []
    spawns = _steady_spawns(before, after)
    phrases = [
        *_changed_acts(before, after, skip=SPAWNS if spawns else None),
        *([spawns] if spawns else _changed_count(before, after, "spawns", "agent", lambda run: len(_agents(run)))),
        *_changed_count(before, after, "makes", "commit", lambda run: len(run.effects.commits)),
    ]
    return phrases or _fine_differences(before, after)


def answers_differ(before: Sequence[str], after: Sequence[str]) -> bool:
    """By the same rule as for acts."""
    old, new = Counter(before), Counter(after)
    shifted = (is_beyond_chance(old[answer], len(before), new[answer], len(after)) for answer in old)
    return bool(new.keys() - old.keys()) or any(shifted)


def vary(before: Sequence[Trial], after: Sequence[Trial]) -> bool:
    """Whether some act is more frequent on one side, by however little."""
    old, new = _counted(before), _counted(after)
    return any(old[act] * len(after) != new[act] * len(before) for act in {*old, *new})


def behaviour(runs: Sequence[Trial]) -> list[str]:
    """What runs do, such as "commits", for when there are no others to compare them with."""
    things: dict[tuple[str, int], list[str]] = {}
    for act, count in _counted(runs).items():
        if act.verb != LOADS and not act.detail_of:
            things.setdefault((act.verb, count), []).append(act.thing)
    return [
        verb.format(_listed(names)) + ("" if count == len(runs) else f" in {count} of {len(runs)} trials")
        for (verb, count), names in things.items()
    ]


def _counted(runs: Sequence[Trial]) -> Counter[Act]:
    return Counter(act for run in runs for act in acts_of(run))


def is_beyond_chance(was: int, was_total: int, now: int, total: int) -> bool:
    """By Fisher's exact test, two-sided."""

    def ways(earlier: int) -> int:
        return comb(was_total, earlier) * comb(total, was + now - earlier)

    as_rare = sum(count for count in map(ways, range(was + now + 1)) if count <= ways(was))
    return as_rare <= CHANCE * comb(was_total + total, was + now)


def _changed_acts(before: Sequence[Trial], after: Sequence[Trial], skip: str | None) -> list[str]:
    old, new = _counted(before), _counted(after)
    # If each trial gave its report another name, one more name is no news.
    varying = {act.verb for act, count in old.items() if count < len(before)}

    def is_news(act: Act) -> bool:
        was, now = old[act], new[act]
        refines_news = act.detail_of and not (old[act.detail_of] and new[act.detail_of])
        if act.verb == skip or refines_news or was * len(after) == now * len(before):
            return False
        was_settled = was == len(before) or (not was and (act.verb not in varying or now == len(after)))
        return was_settled or is_beyond_chance(was, len(before), now, len(after))

    things: dict[tuple[str, int, int], list[str]] = {}
    for act in sorted(filter(is_news, {**new, **old}), key=lambda act: (not new[act], act != COMMITS)):
        things.setdefault((act.verb, old[act], new[act]), []).append(act.thing)
    return [
        _with_frequency(verb.format(_listed(names)), was, len(before), now, len(after))
        for (verb, was, now), names in things.items()
    ]


def _with_frequency(phrase: str, was: int, was_total: int, now: int, total: int) -> str:
    if not now:
        return f"no longer {phrase}"
    if not was:
        return f"now {phrase}" if now == total else f"now {phrase} in {now} of {total} trials"
    return f"{phrase} in {now} of {total} trials (was {was} of {was_total})"


def _agents(run: Trial) -> tuple[str, ...]:
    return tuple(sorted(spawn.agent for spawn in run.effects.spawns if spawn.via != "resume"))


def _steady_spawns(before: Sequence[Trial], after: Sequence[Trial]) -> str | None:
    """One phrase for the count and the names, where the trials of each side agree and agents only come or only go."""
    if any(len(set(map(_agents, runs))) > 1 for runs in (before, after)):
        return None
    old, new = Counter(_agents(before[0])), Counter(_agents(after[0]))
    if bool(old - new) == bool(new - old):
        return None
    return f"spawns {_more(new.total() - old.total(), 'agent')} ({_listed(list((new - old) or (old - new)))})"


def _changed_count(
    before: Sequence[Trial], after: Sequence[Trial], verb: str, noun: str, count: Callable[[Trial], int]
) -> Iterator[str]:
    """By the trial that has the most. From or to none at all, the acts have said it."""
    old, new = (max(map(count, runs)) for runs in (before, after))
    if old and new and _departs(before, after, count) and old != new:
        is_steady = all(len(set(map(count, runs))) == 1 for runs in (before, after))
        yield f"{verb} {_more(new - old, noun)}" if is_steady else f"{verb} at most {_some(new, noun)} (was {old})"


def _fine_differences(before: Sequence[Trial], after: Sequence[Trial]) -> list[str]:
    """What has no words of its own, such as who did a thing."""

    def differ(kind: str) -> bool:
        return _departs(before, after, lambda run: tuple(map(_less_counts, getattr(run.effects, kind))))

    if kinds := [kind.replace("_", " ") for kind in _KINDS if kind != "order" and differ(kind)]:
        return [f"differs in the details of its effects ({', '.join(kinds)})"]
    if differ("order"):
        return ["differs in the order or number of its steps"]
    if _departs(before, after, lambda run: (run.outcome.loaded, run.outcome.problems)):
        return ["differs in what it loads, or in how it ends"]
    return []


def _departs(before: Sequence[Trial], after: Sequence[Trial], facts: Callable[[Trial], Hashable]) -> bool:
    """Whether the earlier trials agreed and a later one differs, or the later ones agree on something new."""
    old, new = set(map(facts, before)), set(map(facts, after))
    return old != new if len(old) == 1 else len(after) > 1 and len(new) == 1 and not old & new


def _less_counts(effect: Effect) -> Effect:
    """The same edit is seldom made twice with the same number of lines."""
    is_edit = isinstance(effect, FileChange) and effect.lines_removed
    return structs.replace(effect, lines_removed=1) if is_edit else effect


def _more(change: int, noun: str) -> str:
    return _some(abs(change), f"{'more' if change > 0 else 'fewer'} {noun}")


def _some(count: int, noun: str) -> str:
    return f"{_NUMBERS.get(count, count)} {noun}{'' if count == 1 else 's'}"


def _listed(names: Sequence[str]) -> str:
    if len(names) > MAX_NAMED + 1:
        names = [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
