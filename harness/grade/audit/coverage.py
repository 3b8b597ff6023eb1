"""Each skill and agent on disk, with what tests it. These fields are the JSON that `audit` prints."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from harness.evidence.codec import Damaged
from harness.evidence.judgements import Mode, judgement_path
from harness.forking import side_by_side
from harness.grade.audit.reach import Unreached, unreached
from harness.grade.items import Unassessable, graded
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import READINGS
from harness.grade.judging.results import State, reading_of
from harness.grade.judging.strays import stray_judgements
from harness.grade.sources.catalog import Catalog, CatalogEntry
from harness.grade.sources.triggers import Floor, floor_of
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.assess import assess_case
from harness.verify.project import Project, age_in_days
from harness.verify.results import Verdict


class CaseCoverage(Struct, frozen=True):
    name: str
    written: bool
    """False for the default case of a skill with no case file."""
    verdict: Verdict
    source: str | None
    age_days: int | None
    """None if it has no snapshot."""


class SpecCoverage(Struct, frozen=True):
    path: str
    cases: int = 0
    problem: str | None = None


class LastJudgement(Struct, frozen=True):
    verdict: str
    state: State
    date: str | None


class Row(Struct, frozen=True, rename={"skill_class": "class"}):
    name: str
    key: str
    kind: str
    path: str
    skill_class: str | None
    exempt: bool
    cases: list[CaseCoverage]
    spec: SpecCoverage | None
    triggers: Floor | None
    catalog: CatalogEntry | None
    """As the catalog has it. Its `last_` results are its own claims."""
    static: str | None
    """The verdict of `check --preset studio`, in a toolkit that has a folder of specs."""
    judgements: dict[Mode, LastJudgement]


class CatalogCoverage(Struct, frozen=True):
    path: str
    missing: list[str]
    """What is on disk and not in the catalog."""
    gone: list[str]


class Coverage(Struct, frozen=True):
    rows: list[Row]
    has_specs: bool
    catalog: CatalogCoverage | None
    problems: list[str]
    """Trigger files that can't be used, names in them that fit nothing, and judgements whose skill or agent is gone."""
    unreached: Unreached


def coverage_of(project: Project, names: Sequence[str] | None = None, *, fork: bool = False) -> Coverage:
    """`fork` allows a second process."""
    toolkit, assignments = project.toolkit, Assignments(project)
    catalog, components = assignments.catalog, graded(toolkit, names)
    has_specs = catalog.exists
    rows, static = side_by_side(
        lambda: _rows(project, assignments, components),
        lambda: assignments.static_verdicts if has_specs else {},
        fork=fork,
    )
    rows = [replace(row, static=static[row.key].verdict.value) if row.key in static else row for row in rows]
    gone_item = f"what it judged is gone. Run `{project.command('judge')} --prune`."
    strays = [] if names else [f"{path}: {gone_item}" for path in stray_judgements(project)]
    compared = None
    if catalog.path:
        gone = [] if names else catalog.gone(components)
        compared = CatalogCoverage(catalog.path, [row.key for row in rows if not row.catalog], gone)
    return Coverage(
        rows, has_specs, compared, [*assignments.triggers.problems, *strays], unreached(project, components)
    )


def _rows(project: Project, assignments: Assignments, components: Sequence[Component]) -> list[Row]:
    exempt, catalog = project.exempt(), assignments.catalog
    return [
        Row(
            name=component.name,
            key=component.key,
            kind=component.kind,
            path=component.path,
            skill_class=project.classes.name_of(component),
            exempt=component in exempt,
            cases=[_case(project, case) for case in project.book.cases_of(component)],
            spec=_spec(catalog, component),
            triggers=_triggers(assignments, component),
            catalog=catalog.entry(component),
            static=None,
            judgements=_judgements(assignments, component),
        )
        for component in components
    ]


def _case(project: Project, case: Case) -> CaseCoverage:
    result, age = assess_case(project, case), None
    with suppress(Damaged):
        if result.source and (recording := project.store.read(case.id)):
            age = age_in_days(recording)
    return CaseCoverage(case.spec.name, case.path is not None, result.verdict, result.source, age)


def _spec(catalog: Catalog, component: Component) -> SpecCoverage | None:
    if (path := catalog.spec_path(component)) is None:
        return None
    try:
        return SpecCoverage(path, len(catalog.spec(component).cases))
    except Unassessable as cause:
        return SpecCoverage(path, problem=str(cause))


def _triggers(assignments: Assignments, component: Component) -> Floor | None:
    try:
        return floor_of(assignments.triggers.of(component))
    except Unassessable:
        return None


def _judgements(assignments: Assignments, component: Component) -> dict[Mode, LastJudgement]:
    stored = (mode for mode in READINGS if assignments.toolkit.tree.is_file(judgement_path(component.key, mode)))
    results = (reading_of(assignments, component, mode) for mode in stored)
    return {result.mode: LastJudgement(result.verdict, result.state, result.date) for result in results}
