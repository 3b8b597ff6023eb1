"""The recorded trials that a score may rest on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.evidence.codec import Damaged
from harness.evidence.snapshot import Run
from harness.evidence.store import snapshot_path
from harness.grade.scoring.model import Axis, Weakness
from harness.toolkit.casebook import Case
from harness.verify.assess import staleness
from harness.verify.project import Project

ENOUGH_TRIALS = 6


class CaseTrial(NamedTuple):
    case: Case
    number: int
    run: Run


class Unusable(Exception):
    """A snapshot is stale or damaged. The other cases alone could hide its failures, so nothing is measured."""

    def __init__(self, case: Case, problem: str, command: str) -> None:
        debt = Weakness(snapshot_path(case.id), 1, problem, f"Run `{command}`.", unmeasured=True)
        self.axis = Axis("skipped", evidence=(debt,))


def model_trials(project: Project, cases: Iterable[Case]) -> Iterator[CaseTrial]:
    """A script tests the wiring, so it never counts."""
    for case in cases:
        try:
            recording = project.store.read(case.id)
        except Damaged as damage:
            raise Unusable(case, str(damage), project.command("assert")) from damage
        if recording and recording.source == "model":
            if cause := staleness(project, case, recording):
                raise Unusable(case, f"the snapshot is stale: {cause}", project.command("record"))
            yield from (CaseTrial(case, number, run) for number, run in enumerate(recording.runs, 1))
