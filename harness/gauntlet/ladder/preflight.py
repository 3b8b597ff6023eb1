"""What must hold before a gauntlet is worth paying for."""

from collections.abc import Sequence

from harness.errors import ExitCode
from harness.formats.assessment import text as assessment_text
from harness.formats.findings import text as findings_text
from harness.gauntlet.defects.log import DefectLog
from harness.lint.engine import check_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project
from harness.verify.results import Assessment


class NotReady(Exception):
    def __init__(self, gate: str, report: str, exit_code: ExitCode) -> None:
        super().__init__(f"The gauntlet didn't start, because `harness {gate}` doesn't pass. Nothing was spent.")
        self.report, self.exit_code = report, exit_code


def require_sound(project: Project, names: Sequence[str]) -> None:
    checked = check_toolkit(project.toolkit, names)
    if checked.exit_code:
        raise NotReady("check", findings_text.render(checked), checked.exit_code)
    # The case of a quarantined defect is known to fail, and must not bar every later gauntlet.
    known = {(d.skill, d.case) for d in DefectLog(project.toolkit.root).all() if d.status == "quarantined"}
    cases = assess(project, names).cases
    if unsound := tuple(case for case in cases if case.verdict != "pass" and (case.skill, case.case) not in known):
        assessment = Assessment(unsound)
        raise NotReady("assert", assessment_text.render(assessment), assessment.exit_code)
