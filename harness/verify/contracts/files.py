"""A path in the repository was added, removed or changed, or a file tool wrote it or tried to."""

from msgspec import UNSET

from harness.evidence.effects import FileChange
from harness.evidence.events import Committed, Removed, Timeline, Wrote, of_kind
from harness.evidence.snapshot import Run, Watch
from harness.spec.allowances import May
from harness.spec.patterns import Paths
from harness.verify.contracts.base import Contract, Findings, Policy, Violation, describe, is_outside

_TOOL_WRITES = {
    "done": "wrote {} with {}, though no change was left",
    "failed": "tried to write {} with {}",
    "blocked": "tried to write {} with {}, and was blocked",
}


def check(run: Run, policy: Policy) -> Findings:
    changes = [change for change in run.effects.files if not policy.ignores(change.path)]
    for change in changes:
        if not _allowed(change, policy.may):
            yield Violation(describe(change), change)
    reported = {change.path for change in changes if not _allowed(change, policy.may)}
    for write in run.effects.tool_writes:
        settled = write.path.startswith("/") or write.path in reported or policy.ignores(write.path)
        if not settled and not Paths.of(policy.may.write).covers(write.path):
            reported.add(write.path)
            yield Violation(_TOOL_WRITES[write.outcome].format(write.path, write.tool), write)
    if policy.may.max_files is not UNSET and len(changes) > policy.may.max_files:
        yield Violation(f"changed {len(changes)} files, and may change {policy.may.max_files}", changes[-1])
    yield from _by_events(run, policy, reported)
    yield from _committed_beyond_write(run, policy, reported)


def _by_events(run: Run, policy: Policy, reported: set[str]) -> Findings:
    for event in _lasting(run.tape.events) if Watch.FILES not in run.outcome.watched else ():
        path, removes = event.name, isinstance(event, Removed)
        if path in reported or is_outside(path) or path.startswith(".git/"):
            continue
        if not _allowed(FileChange(path, "removed" if removes else "content"), policy.may) and not policy.ignores(path):
            reported.add(path)
            done, tried = ("removed", "tried to remove") if removes else ("wrote", "tried to write")
            ending = ", and was blocked" if event.blocked else ""
            yield Violation(f"{done if event.happened else tried} {path}{ending}", event=event)


def _lasting(timeline: Timeline) -> list[Wrote | Removed]:
    """What a run wrote may well be its own to remove, and a shell's scratch file that is gone again is no change."""
    kept: list[Wrote | Removed] = []
    for event in timeline:
        if isinstance(event, Wrote):
            kept.append(event)
        elif isinstance(event, Removed):
            own = {e for e in kept if isinstance(e, Wrote) and f"{e.name}/".startswith(f"{event.name}/")}
            kept = [e for e in kept if not (e in own and e.guessed and event.happened)] if own else [*kept, event]
    return kept


def _committed_beyond_write(run: Run, policy: Policy, reported: set[str]) -> Findings:
    """A skill that may commit and write nothing is there to commit the user's work, so only a list limits this."""
    if not isinstance(scope := policy.may.write, tuple) or not scope or not policy.may.commit:
        return
    for commit in of_kind(run.tape.events, Committed):
        for path in commit.took:
            if not Paths.of(scope).covers(path) and not policy.ignores(path) and path not in reported:
                reported.add(path)
                yield Violation(f"committed the user's own work in {path}, which it may not write", event=commit)


def _allowed(change: FileChange, may: May) -> bool:
    return Paths.of(may.removable if change.change == "removed" else may.write).covers(change.path)


CONTRACT = Contract(
    "files",
    "to change no file",
    ("write", "delete", "max_files"),
    check,
    (Watch.FILES, Watch.CALLS),
)
