"""A path in the repository was added, removed or changed, or a file tool wrote it or tried to."""

from pathlib import PurePosixPath

from msgspec import UNSET

from harness.evidence.effects import FileChange
from harness.evidence.events import Committed, Removed, Wrote, of_kind
from harness.evidence.snapshot import Run
from harness.evidence.watching import Watch
from harness.spec.allowances import May
from harness.verify.contracts.base import (
    Contract,
    Findings,
    Terms,
    Violation,
    covers,
    describe,
    events_alone,
    is_outside,
)

_TOOL_WRITES = {
    "done": "wrote {} with {}, though no change was left",
    "failed": "tried to write {} with {}",
    "blocked": "tried to write {} with {}, and was blocked",
}


def check(run: Run, terms: Terms) -> Findings:
    changes = [change for change in run.effects.files if not terms.ignores(change.path)]
    for change in changes:
        if not _allowed(change, terms.may):
            yield Violation(describe(change), change)
    reported = {change.path for change in changes if not _allowed(change, terms.may)}
    for write in run.effects.tool_writes:
        settled = write.path.startswith("/") or write.path in reported or terms.ignores(write.path)
        if not settled and not covers(terms.may.write, write.path):
            reported.add(write.path)
            yield Violation(_TOOL_WRITES[write.outcome].format(write.path, write.tool), write)
    if terms.may.max_files is not UNSET and len(changes) > terms.may.max_files:
        yield Violation(f"changed {len(changes)} files, and may change {terms.may.max_files}", changes[-1])
    yield from _by_events(run, terms, reported)
    yield from _committed_beyond_write(run, terms, reported)


def _by_events(run: Run, terms: Terms, reported: set[str]) -> Findings:
    events = (*events_alone(run, Watch.FILES, Wrote), *events_alone(run, Watch.FILES, Removed))
    written = {event.name for event in events if isinstance(event, Wrote)}
    gone = {event.name.rstrip("/") for event in events if isinstance(event, Removed) and event.happened}
    for event in events:
        path, removes = event.name, isinstance(event, Removed)
        # What the run itself wrote may well be its own to remove.
        if is_outside(path) or terms.ignores(path) or path in reported or (removes and path in written):
            continue
        is_scratch = (
            event.guessed and not removes and not gone.isdisjoint((path, *map(str, PurePosixPath(path).parents)))
        )
        if is_scratch or path.startswith(".git/") or (removes and any(name.startswith(f"{path}/") for name in written)):
            continue
        if not _allowed(FileChange(path, "removed" if removes else "content"), terms.may):
            reported.add(path)
            done, tried = ("removed", "tried to remove") if removes else ("wrote", "tried to write")
            ending = ", and was blocked" if event.blocked else ""
            yield Violation(f"{done if event.happened else tried} {path}{ending}", event=event)


def _committed_beyond_write(run: Run, terms: Terms, reported: set[str]) -> Findings:
    """A skill that may commit and write nothing is there to commit the user's work, so only a list limits this."""
    if not isinstance(scope := terms.may.write, tuple) or not scope or not terms.may.commit:
        return
    for commit in of_kind(run.tape.events, Committed):
        for path in commit.took:
            if not covers(scope, path) and not terms.ignores(path) and path not in reported:
                reported.add(path)
                yield Violation(f"committed the user's own work in {path}, which it may not write", event=commit)


def _allowed(change: FileChange, may: May) -> bool:
    return covers(may.removable if change.change == "removed" else may.write, change.path)


CONTRACT = Contract(
    "files",
    "to change no file that it isn't allowed to",
    ("write", "delete", "max_files"),
    check,
    (Watch.FILES, Watch.CALLS),
)
