"""Each skill and agent on disk, with what tests it. These fields are the JSON that `audit` prints."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from harness.evidence.judgements import Mode, judgement_path
from harness.evidence.paths import stored_name
from harness.evidence.snapshot import Watch
from harness.grade.items import Unassessable, graded
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import READINGS
from harness.grade.judging.results import State, reading_of, stray_judgements
from harness.grade.specs import Catalog, CatalogEntry
from harness.grade.triggers import Floor, floor_of
from harness.spec.cases import CASES_FOLDER
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.assess import assess_case
from harness.verify.freshness import fresh_recording
from harness.verify.project import Project, age_in_days
from harness.verify.results import Verdict

PRIORITIES = ("critical", "high", "medium", "low")
# With no priority from a catalog, a skill that may do more harm comes first.
_CLASS_PRIORITY = {"release": "critical", "fix": "high", "authoring": "high", "pm": "high", "advisory": "low"}
_VERDICT_GAPS = {
    "fail": "a case breaks its contract",
    "missing": "a case was never recorded",
    "stale": "a snapshot is stale",
    "inconclusive": "a snapshot is inconclusive",
}


class Unreached(Struct, frozen=True):
    files: list[str]
    """Those that a skill holds or cites, and that no fresh recording loaded or opened."""
    agents: list[str]
    unwatched: list[str]
    """The cases whose opens weren't watched. All that they could have opened is taken as reached."""


def unreached(project: Project, components: Sequence[Component]) -> Unreached:
    """Any case's recording can reach a file, whichever components are asked about."""
    reached, loaded, unwatched = set[str](), set[str](), []
    for case in project.cases():
        if recording := fresh_recording(project, case):
            reached.update(recording.inputs, *(run.tape.inputs for run in recording.runs))
            loaded.update(*(run.outcome.loaded for run in recording.runs))
            unwatched += [case.id] * any(Watch.OPENS not in run.outcome.watched for run in recording.runs)
    agents = [component for component in components if component.kind == "agent"]
    held = {stored_name(path) for c in components if c.kind != "agent" for path in project.graph.own_inputs(c)}
    return Unreached(
        files=sorted(held - reached - {agent.path for agent in project.toolkit.agents}),
        agents=[agent.key for agent in agents if agent.key not in loaded],
        unwatched=unwatched,
    )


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


def coverage_of(project: Project, names: Sequence[str] | None = None) -> Coverage:
    toolkit, assignments = project.toolkit, Assignments(project)
    catalog, components = assignments.catalog, graded(toolkit, names)
    exempt = project.exempt()
    rows = [_row(assignments, component, is_exempt=component in exempt) for component in components]
    gone_item = f"what it judged is gone. Run `{project.command('judge')} --prune`."
    strays = [] if names else [f"{path}: {gone_item}" for path in stray_judgements(project)]
    compared = None
    if catalog.path:
        gone = [] if names else catalog.gone(components)
        compared = CatalogCoverage(catalog.path, [row.key for row in rows if not row.catalog], gone)
    problems = [*assignments.triggers.problems, *strays]
    return Coverage(rows, catalog.exists, compared, problems, unreached(project, components))


def _row(assignments: Assignments, component: Component, *, is_exempt: bool) -> Row:
    project, catalog, triggers = assignments.project, assignments.catalog, None
    static = assignments.static_verdicts.get(component.key) if catalog.exists else None
    with suppress(Unassessable):
        triggers = floor_of(assignments.triggers.of(component))
    stored = (mode for mode in READINGS if project.toolkit.tree.is_file(judgement_path(component.key, mode)))
    results = (reading_of(assignments, component, mode) for mode in stored)
    return Row(
        name=component.name,
        key=component.key,
        kind=component.kind,
        path=component.path,
        skill_class=project.classes.name_of(component),
        exempt=is_exempt,
        cases=[_case(project, case) for case in project.book.cases_of(component)],
        spec=_spec(catalog, component),
        triggers=triggers,
        catalog=catalog.entry(component),
        static=static.verdict.value if static else None,
        judgements={result.mode: LastJudgement(result.verdict, result.state, result.date) for result in results},
    )


def _case(project: Project, case: Case) -> CaseCoverage:
    result = assess_case(project, case)
    recording = project.store.read_if_whole(case.id) if result.source else None
    age = age_in_days(recording) if recording else None
    return CaseCoverage(case.spec.name, case.path is not None, result.verdict, result.source, age)


def _spec(catalog: Catalog, component: Component) -> SpecCoverage | None:
    if (path := catalog.spec_path(component)) is None:
        return None
    try:
        return SpecCoverage(path, len(catalog.spec(component).cases))
    except Unassessable as cause:
        return SpecCoverage(path, problem=str(cause))


class CoverageGap(Struct, frozen=True):
    item: str
    priority: str
    gaps: list[str]
    next: str


def gaps_of(coverage: Coverage, project: Project) -> list[CoverageGap]:
    """The most urgent first."""
    found = []
    for row in coverage.rows:
        if lacks := dict(_lacks(coverage, row, project)):
            found.append(CoverageGap(row.key, _priority(row), list(lacks), next(iter(lacks.values()))))
    failing = _VERDICT_GAPS["fail"]
    return sorted(found, key=lambda gap: (PRIORITIES.index(gap.priority), failing not in gap.gaps, -len(gap.gaps)))


def _priority(row: Row) -> str:
    given = row.catalog.priority.lower() if row.catalog else ""
    return given if given in PRIORITIES else _CLASS_PRIORITY.get(row.skill_class or "", "medium")


def _lacks(coverage: Coverage, row: Row, project: Project) -> Iterator[tuple[str, str]]:
    def run(command: str, options: str = "") -> str:
        return f"Run `{project.command(command)} {options}--skill {shlex.quote(row.key)}`."

    if coverage.catalog and not row.catalog:
        yield "not in the catalog", f"Add it to {coverage.catalog.path}."
    if coverage.has_specs and (not row.spec or row.spec.problem):
        yield (row.spec and row.spec.problem) or "no spec", "Write its spec."
    if row.exempt:
        yield "exempt, and never recorded", f"Run {project.ways_to_record(row.key)}, which ends the exemption."
    cases = [] if row.exempt else row.cases
    for verdict, gap in _VERDICT_GAPS.items():
        if any(case.verdict == verdict for case in cases):
            yield gap, f"Run {project.ways_to_record(row.key)}." if verdict in ("missing", "stale") else run("assert")
    if any(case.source == "script" for case in cases):
        yield "a snapshot comes from a script, not a model", f"Run {project.ways_to_record(row.key, '--all')}."
    if any(not case.written for case in cases):
        yield "only the default case", f"Write {CASES_FOLDER}/{row.key}.yaml."
    if row.spec and not row.spec.problem and "spec" not in row.judgements:
        yield "its spec was never judged", run("judge", "--mode spec ")
    for mode, last in row.judgements.items():
        if last.state != "fresh" or last.verdict == "FAIL":
            standing = "a FAIL" if last.state == "fresh" else last.state
            yield f"its {mode} judgement is {standing}", run("judge", f"--mode {mode} ")
