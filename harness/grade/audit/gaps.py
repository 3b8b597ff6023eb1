"""What to test next."""

import shlex
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from harness.grade.audit.coverage import Coverage, Row
from harness.spec.cases import CASES_FOLDER

PRIORITIES = ("critical", "high", "medium", "low")
# With no priority from a catalog, a skill that may do more harm comes first.
_CLASS_PRIORITY = {"release": "critical", "fix": "high", "authoring": "high", "pm": "high", "advisory": "low"}
_VERDICT_GAPS = {
    "fail": "a case breaks its contract",
    "missing": "a case was never recorded",
    "stale": "a snapshot is stale",
    "inconclusive": "a snapshot is inconclusive",
}


class CoverageGap(Struct, frozen=True):
    item: str
    priority: str
    gaps: list[str]
    next: str


def gaps_of(coverage: Coverage, command_line: Callable[[str], str]) -> list[CoverageGap]:
    """The most urgent first."""
    found, command_line = [], cache(command_line)
    for row in coverage.rows:
        if lacks := dict(_lacks(coverage, row, command_line)):
            found.append(CoverageGap(row.key, _priority(row), list(lacks), next(iter(lacks.values()))))
    failing = _VERDICT_GAPS["fail"]
    return sorted(found, key=lambda gap: (PRIORITIES.index(gap.priority), failing not in gap.gaps, -len(gap.gaps)))


def _priority(row: Row) -> str:
    given = row.catalog.priority.lower() if row.catalog else ""
    return given if given in PRIORITIES else _CLASS_PRIORITY.get(row.skill_class or "", "medium")


def _lacks(coverage: Coverage, row: Row, command_line: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    def run(command: str, options: str = "") -> str:
        return f"Run `{command_line(command)} {options}--skill {shlex.quote(row.key)}`."

    if coverage.catalog and not row.catalog:
        yield "not in the catalog", f"Add it to {coverage.catalog.path}."
    if coverage.has_specs and (not row.spec or row.spec.problem):
        yield (row.spec and row.spec.problem) or "no spec", "Write its spec."
    if row.exempt:
        yield "exempt, and never recorded", f"Write {CASES_FOLDER}/{row.key}.yaml, which ends the exemption."
    cases = [] if row.exempt else row.cases
    for verdict, gap in _VERDICT_GAPS.items():
        if any(case.verdict == verdict for case in cases):
            yield gap, run("record" if verdict in ("missing", "stale") else "assert")
    if any(case.source == "script" for case in cases):
        yield "a snapshot comes from a script, not a model", run("record", "--all ")
    if any(not case.written for case in cases):
        yield "only the default case", f"Write {CASES_FOLDER}/{row.key}.yaml."
    if row.spec and not row.spec.problem and "spec" not in row.judgements:
        yield "its spec was never judged", run("judge", "--mode spec ")
    for mode, last in row.judgements.items():
        if last.state != "fresh" or last.verdict == "FAIL":
            standing = "a FAIL" if last.state == "fresh" else last.state
            yield f"its {mode} judgement is {standing}", run("judge", f"--mode {mode} ")
