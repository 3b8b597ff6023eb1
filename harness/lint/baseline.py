"""The findings that a toolkit has accepted in its baseline."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from harness import storage
from harness.errors import HarnessError
from harness.lint.findings import WHOLE_RUN, Finding, Severity
from harness.storage import stored_json, updating

BASELINE_FILE = "harness-baseline.json"
VERSION = 1
SOURCE_WIDTH = 200


class Entry(msgspec.Struct, frozen=True, order=True):
    """It has no line number, so that it survives edits around it."""

    path: str
    rule: str
    message: str
    source: str


class _File(msgspec.Struct):
    version: int
    findings: list[Entry]


# In order of certainty: the same finding; its line was edited; a new release reworded its message.
_IDENTITIES: tuple[Callable[[Entry], object], ...] = (
    lambda entry: entry,
    lambda entry: (entry.path, entry.rule, entry.message),
    lambda entry: (entry.path, entry.rule, entry.source) if entry.source.strip("-") else entry,
)


def can_be_accepted(finding: Finding) -> bool:
    """A finding about the whole run means that nothing was proved, and must stay."""
    return finding.path != WHOLE_RUN


def entry_of(finding: Finding) -> Entry:
    source = " ".join(finding.source.split())[:SOURCE_WIDTH]
    # A file's name can hold bytes that are no text.
    path, message = (text.encode(errors="backslashreplace").decode() for text in (finding.path, finding.message))
    if finding.severity is Severity.NOTICE:  # its entry must not accept a warning that the same line earns later
        message, source = f"Notice: {message}", ""
    return Entry(path, finding.rule, message, source)


def write_baseline(path: Path, findings: Iterable[Finding], keeps: Callable[[Entry], bool] = lambda _: False) -> int:
    """Accept `findings`, beside the entries that stay, and return their number."""
    with updating(path, follow_link=True) as write:
        # It is read even if nothing stays, so that a file which is something else is never overwritten.
        earlier = read_baseline(path) if path.exists() and path.stat().st_size else []
        entries = sorted([*filter(keeps, earlier), *map(entry_of, filter(can_be_accepted, findings))])
        write(stored_json(_File(VERSION, entries)))
    return len(entries)


def move_entries(path: Path, moved: Callable[[str], str], respelt: Callable[[str], str]) -> bool:
    """Has the entries of renamed files follow them. Tells whether there were any."""
    old = read_baseline(path) if path.exists() else []
    new = [
        Entry(to, e.rule, respelt(e.message), respelt(e.source)) if (to := moved(e.path)) != e.path else e for e in old
    ]
    if new != old:
        with updating(path, follow_link=True) as write:
            write(stored_json(_File(VERSION, sorted(new))))
    return new != old


def read_baseline(path: Path) -> list[Entry]:
    stored = storage.read(path, _File, newest=VERSION, remedy="Restore it, or remove it and run `harness baseline`.")
    if stored is None:
        raise HarnessError(f"There is no baseline at {path}. `harness baseline` writes one.")
    return stored.findings


def subtract(findings: Sequence[Finding], entries: Sequence[Entry]) -> tuple[list[Finding], list[Entry]]:
    """The findings that are new, and the entries that match nothing. An entry accepts one finding only."""
    waiting = [(finding, entry_of(finding)) for finding in findings if can_be_accepted(finding)]
    unused = list(entries)
    for identity in _IDENTITIES:
        shared = Counter(map(identity, unused)) & Counter(identity(entry) for _, entry in waiting)
        for_entries = shared.copy()
        waiting = [pair for pair in waiting if not _take(shared, identity(pair[1]))]
        unused = [entry for entry in unused if not _take(for_entries, identity(entry))]
    new = {finding for finding, _ in waiting}
    return [finding for finding in findings if finding in new or not can_be_accepted(finding)], unused


def _take(stock: Counter[object], item: object) -> bool:
    stock[item] -= 1
    return stock[item] >= 0
