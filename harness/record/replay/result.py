"""The result of a rerun. These fields are the JSON that `rerun` prints."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from harness.console.text import one_line, plural
from harness.errors import ExitCode
from harness.evidence.snapshot import Source
from harness.verify.results import Verdict


class Replay(Struct, frozen=True):
    skill: str
    case: str
    replay: Literal["same", "changed", "not-played"]
    verdict: Verdict
    """Of the stored snapshot, which a rerun never changes."""
    source: Source | None = None
    reason: str | None = None
    changes: tuple[str, ...] = ()
    violations: tuple[str, ...] = ()
    runtime: str | None = None
    recorded_runtime: str | None = None


class Rerun(Struct, frozen=True):
    cases: tuple[Replay, ...]

    @property
    def exit_code(self) -> ExitCode:
        if any(case.changes or case.violations or case.verdict == "fail" for case in self.cases):
            return ExitCode.BROKEN
        holds = self.cases and all(case.verdict == "pass" for case in self.cases)
        return ExitCode.OK if holds else ExitCode.UNPROVEN


def render_text(rerun: Rerun) -> str:
    counts = ", ".join(f"{count} {word}" for word, count in Counter(case.replay for case in rerun.cases).items())
    summary = f"{plural(len(rerun.cases), 'case')}: {counts}." if counts else "There is no tape to play."
    return "\n".join([*(one_line(line) for case in rerun.cases for line in _lines(case)), summary])


def _lines(case: Replay) -> Iterator[str]:
    yield f"{case.replay.upper()} {case.skill}/{case.case}{' (scripted)' if case.source == 'script' else ''}"
    yield from (f"    {line}" for line in (*case.changes, *case.violations))
    if case.changes and case.runtime != case.recorded_runtime:
        yield f"    Claude Code was {case.recorded_runtime}, and is {case.runtime}"
    if case.reason:
        yield f"    its snapshot is {case.verdict}, and stays so: {case.reason}"
