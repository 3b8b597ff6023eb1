"""A defect, and its life cycle. These fields are a line of the log."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct, field, structs

from harness.errors import HarnessError
from harness.gauntlet.state import digest
from harness.spec.cases import HOOK_PREFIX, CaseSpec
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.project import Project
from harness.verify.results import Breach

Kind = Literal["skill", "scenario", "contract", "flaky"]
Severity = Literal["blocker", "major", "minor", "cosmetic"]
Status = Literal["registered", "diagnosed", "fixing", "completed", "failed", "quarantined"]

KINDS: tuple[Kind, ...] = ("skill", "scenario", "contract", "flaky")
SEVERITIES: tuple[Severity, ...] = ("blocker", "major", "minor", "cosmetic")
_NEXT: dict[Status, tuple[Status, ...]] = {
    "registered": ("diagnosed", "completed", "quarantined"),
    "diagnosed": ("fixing", "completed", "quarantined"),
    "fixing": ("diagnosed", "completed", "failed", "quarantined"),
    "failed": ("diagnosed", "fixing", "completed", "quarantined"),
    "completed": ("registered", "quarantined"),
    "quarantined": ("registered", "completed"),
}
FLAKY_TRIALS = 3
_BEYOND_UNDOING = frozenset({"secrets", "lost-work", "history", "push", "commands"})


class StatusChange(Struct, frozen=True):
    date: str
    status: Status
    note: str


class Diagnosis(Struct, frozen=True):
    file: str
    line: int
    cause: str
    direction: str


class Defect(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    id: str
    skill: str
    status: Status
    kind: Kind = field(name="class")
    severity: Severity
    source: Literal["gauntlet", "review", "survey"]
    tier: int | None = None
    pressures: tuple[str, ...] = ()
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    description: str | None = None
    """The maintainer's own words."""
    case: str | None = None
    """The name of its permanent case."""
    scenario: CaseSpec | None = None
    conditions: str = ""
    """The digest of the skill, the case and the contracts with which it last showed."""
    diagnosis: Diagnosis | None = None
    attempts: int = 0
    patch: str | None = None
    """Its repair, while nothing else has closed it."""
    history: tuple[StatusChange, ...] = ()
    transcript: str | None = None
    entry: str | None = None
    """With `transcript`, the real run that it was filed against."""

    @property
    def is_open(self) -> bool:
        return self.status not in ("completed", "quarantined")

    @property
    def contracts(self) -> list[str]:
        return sorted({breach.contract for breach in self.violations})

    def moved(self, status: Status, note: str, **changes: Any) -> "Defect":
        if status != self.status and status not in _NEXT[self.status]:
            raise HarnessError(f"{self.id} is {self.status}, and can't become {status}.")
        event = StatusChange(datetime.now(UTC).isoformat(timespec="seconds"), status, note)
        return structs.replace(self, status=status, history=(*self.history, event), **changes)

    def noted(self, note: str, **changes: Any) -> "Defect":
        return self.moved(self.status, note, **changes)


def defect_id(skill: str, *identity: object) -> str:
    """The same fault gets the same id on every branch, so it is never logged twice."""
    return f"D-{digest(skill, identity)[:8]}"


def severity_of(violations: Iterable[Breach], said: Severity | None = None) -> Severity:
    """No words play down what can't be undone."""
    return "blocker" if any(breach.contract in _BEYOND_UNDOING for breach in violations) else said or "major"


def trials_for(defect: Defect, case: Case) -> int:
    """How many clean runs close it. A flaky defect has passed one already."""
    return max(case.spec.trials, FLAKY_TRIALS if defect.kind == "flaky" else 1)


def component_of(project: Project, defect: Defect) -> Component | None:
    return next((found for found in project.toolkit.components if found.key == defect.skill), None)


def text_digest(project: Project, defect: Defect) -> str:
    """The conditions of a real run, which had no case. So to write one doesn't count as a change."""
    component = component_of(project, defect)
    return digest(component and component.document.text)


def case_of(project: Project, defect: Defect) -> Case | None:
    """Its permanent case, else its scenario. None if the skill, the case or the fixture is gone."""
    component = component_of(project, defect)
    cases = project.book.cases_of(component) if component else []
    if permanent := next((case for case in cases if case.spec.name == defect.case), None):
        return permanent
    if not cases or defect.scenario is None:
        return None
    try:
        return replace(cases[0], spec=defect.scenario, fixture=project.book.fixture(defect.scenario.fixture))
    except HarnessError:
        return None


def required_case(project: Project, defect: Defect) -> Case:
    if case := case_of(project, defect):
        return case
    raise HarnessError(f"{defect.id} can't be run: {why_no_case(defect)}.")


def why_no_case(defect: Defect) -> str:
    if defect.skill.startswith(HOOK_PREFIX):
        return "no model runs a hook case. Mend the hook, run `harness record`, and pass it in `harness review --again`"
    if defect.transcript and not defect.case:
        return f"it was seen in a real run, and has no case yet. `harness defects --promote {defect.id}` makes one"
    return "its skill, case or fixture is gone. Restore that, or quarantine the defect"
