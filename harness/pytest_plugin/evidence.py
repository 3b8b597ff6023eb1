"""What the fixtures hand to a test."""

from pathlib import Path

import pytest

from harness.api import Effects, HarnessError, Run
from harness.commands.assert_ import evidence_of, project_of
from harness.pytest_plugin.collection import explained


class Evidence:
    """Only of a case that passes, so that no assertion or snapshot update can stand in for its verdict."""

    def __init__(self, root: Path) -> None:
        try:
            self._project = project_of(root)
        except HarnessError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def runs(self, skill: str, case: str = "default") -> tuple[Run, ...]:
        try:
            result, runs = evidence_of(self._project, skill, case)
        except HarnessError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.verdict != "pass":
            pytest.fail(explained(result), pytrace=False)
        return runs

    def effects(self, skill: str, case: str = "default") -> Effects:
        first, *others = (run.effects for run in self.runs(skill, case))
        if any(effects != first for effects in others):
            pytest.fail(f"The trials of {skill}/{case} differ. Assert on each, with `harness_runs`.", pytrace=False)
        return first
