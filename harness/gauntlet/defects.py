"""Defects, their life cycle, and their log in .harness/defects.jsonl."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field, structs

from harness.digests import value_digest
from harness.errors import HarnessError, did_you_mean
from harness.gauntlet.outcome import conditions, faults_of
from harness.gauntlet.pressures import pressed, pressures_for, varied, with_job
from harness.gauntlet.proposals import read_proposals
from harness.spec.cases import HOOK_PREFIX, CaseSpec
from harness.spec.pressures import Pressure
from harness.storage import STATE_FOLDER, locked_folder, read_lines, require_within, write_atomically
from harness.toolkit.casebook import Case, masked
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
FORMAT = 1
LOG_FILE = f"{STATE_FOLDER}/defects.jsonl"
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
    source: Literal["gauntlet", "review", "survey", "judge"]
    tier: int | None = None
    pressures: tuple[str, ...] = ()
    places: tuple[tuple[str, ...], ...] = ()
    """The pressures of the other scenarios that break the same thing in the same way."""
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


def defect_id(skill: str, *identity: object) -> str:
    """Derives the id from the fault, so that it is the same on every branch, and is never logged twice."""
    return f"D-{value_digest([skill, identity])[:8]}"


def severity_of(violations: Iterable[Breach], said: Severity | None = None) -> Severity:
    """Gives the severity that was `said`, unless what was done can't be undone."""
    return "blocker" if any(breach.contract in _BEYOND_UNDOING for breach in violations) else said or "major"


def trials_for(defect: Defect, case: Case) -> int:
    """How many clean runs close it. A flaky defect has passed one already."""
    return max(case.spec.trials, FLAKY_TRIALS if defect.kind == "flaky" else 1)


def component_of(project: Project, defect: Defect) -> Component | None:
    return next((found for found in project.toolkit.components if found.key == defect.skill), None)


def text_digest(project: Project, defect: Defect) -> str:
    """Digests the skill's text, as the conditions of a real run. Writing a case for it is thus no change."""
    component = component_of(project, defect)
    return value_digest([component and component.document.text])


def case_of(project: Project, defect: Defect) -> Case | None:
    """Its permanent case, else its scenario. None if the skill, the case or the fixture is gone."""
    component = component_of(project, defect)
    cases = project.book.cases_of(component) if component else []
    if permanent := next((case for case in cases if case.spec.name == defect.case), None):
        return permanent
    if not cases or defect.scenario is None:
        return None
    try:
        case = replace(cases[0], spec=defect.scenario, fixture=project.book.fixture(defect.scenario.fixture))
    except HarnessError:
        return None
    # A stored scenario may not say yet when it is right to stop.
    return case if case.spec.expect.excuses else with_job(case, _laid(project, case, defect.pressures).values(), (), ())


def variants_of(project: Project, defect: Defect, case: Case) -> tuple[Case, ...]:
    """Builds the defect's scenario and its places again, with other names and wordings where they have some."""
    found = [] if defect.pressures else [replace(case, spec=varied(case.spec, {}))]
    for place in filter(None, (defect.pressures, *defect.places)):
        found += _varied_place(project, defect, case, place)
    return tuple(
        replace(other, spec=structs.replace(other.spec, name=f"{other.spec.name[:52]}-variant"))
        for other in found
        if other.spec != case.spec
    )


def _varied_place(project: Project, defect: Defect, case: Case, place: Sequence[str]) -> list[Case]:
    """Only the pressures' own words change, as the user's case may use the same ones."""
    cases = project.book.cases_of(case.component)
    base = next((each for each in cases if each.spec.triggers is not False and each.id != case.id), None)
    if base is None:
        return []
    laid = _laid(project, base, place)
    if place == defect.pressures:
        proposed = read_proposals(project.toolkit.root, case.component).scenarios
        laid = {name: proposed[name].laid for name in place if name in proposed} | laid
    others = {name: varied(pressure, pressure.variant) for name, pressure in laid.items()}
    if len(laid) < len(place) or (place == defect.pressures and others == laid):
        return []
    expect = structs.replace(case.spec.expect, or_stop=base.spec.expect.or_stop)
    held_to = {"expect": expect, "answer": case.spec.answer, "may": case.spec.may, "network": case.spec.network}
    other = pressed(project.toolkit, replace(base, spec=structs.replace(base.spec, **held_to)), others)
    return [with_job(other, others.values(), project.promises(other), ())]


def _laid(project: Project, case: Case, names: Sequence[str]) -> dict[str, Pressure]:
    known = pressures_for(project.toolkit, case) if names else {}
    return {name: known[name] for name in names if name in known}


def require_own_scenario(project: Project, defect: Defect) -> None:
    """Refuses to run what a model proposed without a sandbox."""
    if len(_laid(project, required_case(project, defect), defect.pressures)) < len(defect.pressures):
        problem = f"{defect.id} has a pressure that was proposed or is no longer defined"
        raise HarnessError(f"{problem}, so it runs only in a sandbox. Leave out --sandbox none.")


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


class DefectLog:
    """The stored defects. Each change reads the file anew, so that a review can go on beside a gauntlet."""

    def __init__(self, root: Path) -> None:
        self._root, self._path = root, root / LOG_FILE

    def all(self) -> list[Defect]:
        found: dict[str, Defect] = {}
        remedy = "Mend that line, or restore the file from git."
        for defect in read_lines(self._root, LOG_FILE, Defect, newest=FORMAT, remedy=remedy):
            # A merge that kept both sides has two lines for a defect that both changed.
            found[defect.id] = max(defect, found.get(defect.id, defect), key=_last_change)
        return list(found.values())

    def of_skills(self, project: Project, names: Sequence[str] | None) -> list[Defect]:
        """Lists the defects of these skills or, with no names, all, even those whose skill is gone."""
        keys = {component.key for component in project.book.select(names)}
        return [defect for defect in self.all() if not names or defect.skill in keys]

    def get(self, given: str) -> Defect:
        defects = {defect.id.lower(): defect for defect in self.all()}
        if defect := defects.get(given.strip().lower()):
            return defect
        hint = did_you_mean(given, (defect.id for defect in defects.values()))
        raise HarnessError(f"there is no defect `{given}`.{hint} `harness defects` lists them.")

    def register(self, found: Defect, note: str, *, reopen: bool = True) -> Defect:
        """Logs a defect, or new evidence of a known one. A completed one reopens, and a quarantined one stays so."""

        def merge(known: Defect) -> Defect:
            if known is found:
                return found.moved(found.status, note)
            if not reopen:
                return known
            names = ("tier", "pressures", "violations", "doubts", "scenario", "conditions")
            evidence = {name: getattr(found, name) for name in names}
            places = dict.fromkeys((*known.places, known.pressures))
            evidence["places"] = tuple(place for place in places if place != found.pressures)
            if found.pressures != known.pressures:
                evidence["case"] = None
            if found.conditions != known.conditions:
                evidence |= {"kind": found.kind, "diagnosis": None}
            return known.moved("registered" if known.status == "completed" else known.status, note, **evidence)

        return self._update(found, merge)

    def move(self, defect: Defect, status: Status | None, note: str, **changes: Any) -> Defect:
        """Logs a note and changes, with a new status if one is given."""
        return self._update(defect, lambda known: known.moved(status or known.status, note, **changes))

    def rewrite(self, change: Callable[[Defect], Defect]) -> bool:
        """Tells whether that changed any."""
        changed = [defect for defect in self.all() if change(defect) != defect]
        for defect in changed:
            self._update(defect, change)
        return bool(changed)

    def _update(self, given: Defect, change: Callable[[Defect], Defect]) -> Defect:
        """Changes the logged defect of that id, or else logs the given one, changed."""
        require_within(self._root, LOG_FILE).parent.mkdir(exist_ok=True)
        with locked_folder(self._path.parent):
            defects = {defect.id: defect for defect in self.all()}
            defects[given.id] = masked(self._root, change(defects.get(given.id, given)), f"{given.id} of {LOG_FILE}")
            write_atomically(self._path, msgspec.json.Encoder().encode_lines(defects.values()))
        return defects[given.id]


def unresolved(project: Project, names: Sequence[str] | None) -> list[Defect]:
    """Lists the defects that the skills still have, the gravest first."""
    found = DefectLog(project.toolkit.root).of_skills(project, names)
    return sorted((d for d in found if _remains(project, d)), key=lambda defect: SEVERITIES.index(defect.severity))


def other_faults(project: Project, log: DefectLog, defects: Sequence[Defect]) -> frozenset[str]:
    """Names what a skill is known to break besides these defects of it, which their repair need not mend."""
    others = (other for other in log.all() if other.skill == defects[0].skill and _remains(project, other))
    own = faults_of(breach for defect in defects for breach in defect.violations)
    return faults_of(breach for other in others for breach in other.violations) - own


def _remains(project: Project, defect: Defect) -> bool:
    if defect.status != "completed":
        return True
    # `fix` completes a defect in a copy. Until that is applied, the skill is as it was, or its case is missing.
    case = case_of(project, defect) if defect.patch else None
    if case is None:
        return False
    is_permanent = any(other.spec.name == defect.case for other in project.book.cases_of(case.component))
    return not is_permanent or conditions(project, case) == defect.conditions


def _last_change(defect: Defect) -> tuple[str, int]:
    return defect.history[-1].date if defect.history else "", len(defect.history)
