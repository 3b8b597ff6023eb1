"""Defects as text."""

from collections.abc import Iterator, Sequence

from harness.console.table import table
from harness.formats.case_words import details
from harness.gauntlet.defects.model import Defect
from harness.verify.results import Breach, CaseResult


def situation(defect: Defect) -> str:
    if defect.source == "survey":
        return "in a real run"
    if defect.source == "review":
        return f"in the case {defect.case}"
    return f"under {' + '.join(defect.pressures)}" if defect.pressures else "in a clean repository"


def fault(defect: Defect) -> str:
    if defect.violations:
        return f"broke {', '.join(defect.contracts)}"
    return "proved nothing" if defect.kind == "scenario" else "was faulted in review"


def headline(defect: Defect) -> str:
    return f"{defect.id} {defect.skill} {fault(defect)} {situation(defect)}"


def breach_lines(violations: Sequence[Breach]) -> Iterator[str]:
    """As `assert` words them."""
    return details(CaseResult("", "", "fail", violations=tuple(violations)))


def evidence(defect: Defect) -> Iterator[str]:
    yield from breach_lines(defect.violations)
    yield from defect.doubts
    if defect.description:
        yield f"the maintainer says: {defect.description}"
    if found := defect.diagnosis:
        yield f"cause, at {found.file}:{found.line}: {found.cause}"
        yield f"direction: {found.direction}"


def defect_table(defects: Sequence[Defect]) -> str:
    if not defects:
        return "The log holds no defect."
    rows = ((d.id, d.skill, d.status, d.kind, d.severity, f"{fault(d)} {situation(d)}") for d in defects)
    return table(("Defect", "Skill", "Status", "Class", "Severity", "What"), rows)
