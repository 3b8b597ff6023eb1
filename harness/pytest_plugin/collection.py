"""Collects each case as a test, and gives the fixtures their evidence. It runs nothing."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.api import Effects, Run, assert_toolkit
from harness.console import one_line
from harness.errors import HarnessError
from harness.formats.case_words import details, qualifiers
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import evidence_of
from harness.verify.project import Project
from harness.verify.results import CaseResult

_NODE = "skill-harness"
_SCRIPTED = "[scripted]"


def explained(case: CaseResult) -> str:
    evidence = f" ({text})" if (text := qualifiers(case)) else ""
    return "\n".join(map(one_line, [f"{case.id}: {case.verdict}{evidence}", *details(case)]))


class Verdict(pytest.Item):
    def __init__(self, *, failure: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._failure = failure
        self.add_marker("skill_harness")

    def runtest(self) -> None:
        if self._failure:
            pytest.fail(self._failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Cases(pytest.Collector):
    def collect(self) -> Iterator[Verdict]:
        try:
            assessment = assert_toolkit(self.path)
        except HarnessError as error:
            raise self.CollectError(one_line(str(error))) from error
        for case in assessment.cases:
            name = case.id + (_SCRIPTED if case.source == "script" else "")
            test = self._test(name, None if case.verdict == "pass" else explained(case), case.path)
            test.user_properties += [(one_line(f"promises {each.promise}"), each.state) for each in case.promises]
            yield test
        for stray in assessment.strays:
            remedy = f". Run: {stray.next}" if stray.next else ""
            yield self._test(stray.path, one_line(f"{stray.path}: {stray.message}{remedy}"), stray.path)
        for key in assessment.exempt:
            test = self._test(f"{key}[exempt]", None, "harness.yaml")
            test.add_marker(pytest.mark.skip(reason="exempt in harness.yaml, and not recorded"))
            yield test
        if not assessment.cases:
            yield self._test("any-case", f"No case was judged in {self.path}, so nothing is proven.", ".")

    def _test(self, name: str, failure: str | None, path: str) -> Verdict:
        return Verdict.from_parent(self, name=one_line(name), failure=failure, path=self.path / path)


class CasesPlugin:
    def __init__(self, root: Path) -> None:
        self._root = root

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Added to the session, as pytest never enters `.claude/`, or a folder outside `testpaths`."""
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.append(Cases.from_parent(collector, name=_NODE, nodeid=_NODE, path=self._root))
        return report

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        passed = (report.nodeid for report in terminalreporter.stats.get("passed", ()))
        if count := sum(node.startswith(_NODE) and node.endswith(_SCRIPTED) for node in passed):
            terminalreporter.write_line(f"{_NODE}: {count:,} scripted (a script tests the wiring, not the skill).")


class Evidence:
    """Only of a case that passes, so that no assertion or snapshot update can stand in for its verdict."""

    def __init__(self, root: Path) -> None:
        try:
            self._project = Project(load_toolkit(root))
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
