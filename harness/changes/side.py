"""One side of a comparison: a toolkit with its verdicts and recordings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.evidence.codec import Damaged
from harness.evidence.snapshot import Recording
from harness.evidence.store import Store
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component, Toolkit
from harness.verify.assess import assess_case
from harness.verify.project import Project
from harness.verify.results import CaseResult


@dataclass
class Side:
    store: Store
    project: Project | None = None
    """None if its settings can't be read. Its snapshots still can."""
    problem: str | None = None
    components: dict[str, Component] = field(default_factory=dict)
    exempt: list[str] = field(default_factory=list)
    cases: dict[str, Case] = field(default_factory=dict)
    results: dict[str, CaseResult] = field(default_factory=dict)
    damage: dict[str, str] = field(default_factory=dict)
    _recordings: dict[str, Recording | None] = field(default_factory=dict)

    def recording(self, case_id: str) -> Recording | None:
        if case_id not in self._recordings:
            try:
                self._recordings[case_id] = self.store.read(case_id)
            except Damaged as damage:
                self._recordings[case_id], self.damage[case_id] = None, str(damage)
        return self._recordings[case_id]


def judged(toolkit: Toolkit, names: Sequence[str] | None) -> Side:
    """A name may be one that only the other side has."""
    project = Project(toolkit)
    chosen = [] if names else project.book.select(None)
    for name in names or ():
        with suppress(HarnessError):
            chosen += project.book.select([name])
    components, exempt = {component.key: component for component in chosen}, project.exempt()
    cases = project.book.cases(component for component in components.values() if component not in exempt)
    return Side(
        project.store,
        project,
        components=components,
        exempt=[key for key, component in components.items() if component in exempt],
        cases={case.id: case for case in cases},
        results={case.id: assess_case(project, case) for case in cases},
    )


def judged_if_possible(root: Path, names: Sequence[str] | None) -> Side:
    """The base can't be mended, and the change may be what mends it."""
    try:
        return judged(load_toolkit(root), names)
    except HarnessError as error:
        return Side(Store(root), problem=str(error))
