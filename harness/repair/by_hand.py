"""Holds a maintainer's own edit to the guards of a repair, and closes the defect once its cases pass."""

import re
from dataclasses import dataclass, replace

from msgspec import structs

from harness.changes.base import exported, find_base
from harness.digests import with_unix_newlines
from harness.errors import HarnessError
from harness.gauntlet.defects import Defect, DefectLog, Diagnosis, required_case, trials_for, variants_of
from harness.gauntlet.result import Reworded
from harness.repair import guards
from harness.repair.copy import project_of
from harness.repair.editor import Answers, Edits, RejectedAttempt
from harness.repair.instructions import changed_instructions
from harness.repair.retest import promote
from harness.repair.work import Work, shortfall, work_of
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Component
from harness.verify.assess import assess_case
from harness.verify.doubts import stayed_out
from harness.verify.freshness import fresh_recording
from harness.verify.project import Project
from harness.verify.results import CaseResult
from harness.verify.trial import assess_run


@dataclass(frozen=True)
class Checked:
    instructions: list[Reworded]
    due: list[CaseResult]
    """The cases that don't yet pass on a model's run. With none, the defect is closed."""


def diagnosis_in(text: str) -> Diagnosis:
    if not (found := re.fullmatch(r"(?s)(.+?):([0-9]{1,9}):\s*(\S.*)", text.strip())):
        raise HarnessError("--cause takes a file, a line and the cause, as in `skills/ship/SKILL.md:9: it stages all`.")
    return Diagnosis(found[1], int(found[2]), found[3], "mended by hand")


def check_edit(project: Project, defect: Defect, base: str, cause: Diagnosis | None) -> Checked:
    """Adds the defect's case and its variants to the case file, once the edit passes. Raises RejectedAttempt."""
    root, case = project.toolkit.root, required_case(project, defect)
    log, key = DefectLog(root), case.component.key
    with exported(root, find_base(root, base).commit) as folder:
        before = project_of(folder, project.toolkit)
        if not (old := next((each for each in before.toolkit.components if each.key == key), None)):
            raise HarnessError(f"{base} has no {key} to compare the edit with. Commit the skill as it was.")
        files = guards.files_of(before, old)
        if cause and not 1 <= cause.line <= len(files.get(cause.file, b"").splitlines()):
            raise HarnessError(f"{cause.file}:{cause.line} is no line of {key} as it is in {base}.")
        answers = Answers(before, [*before.book.cases_of(old), case])
        if not (edits := _edits(files, guards.files_of(project, case.component))):
            raise RejectedAttempt(
                f"{key} is as it is in {base}. If the edit is committed, give --base an earlier commit"
            )
        guards.require_honest(before, old, edits, answers)
        guards.require_no_wider(before, project, key)
        _require_same_tests(before, project, old)
        changed = changed_instructions(before, project, key, [(defect, cause or defect.diagnosis, None)])
        earlier = {each.id: _work_in(before, each) for each in before.book.cases_of(old)}
    often_enough = replace(case, spec=structs.replace(case.spec, trials=trials_for(defect, case)))
    variants, (_, name) = variants_of(project, defect, case), promote(project, defect, often_enough)
    for variant in variants:
        promote(Project(load_toolkit(root)), defect, variant)
    project = Project(load_toolkit(root))
    results = (assess_case(project, each) for each in project.cases([key]))
    due = [result for result in results if result.verdict != "pass" or result.source == "script"]
    for each in () if due else project.cases([key]):
        for work in _work_in(project, each):
            if lack := shortfall(earlier.get(each.id, ()), work):
                raise RejectedAttempt(f"in the case {each.spec.name}, {lack}, so it no longer does its work")
    # Nothing failed before a defect that only words describe, so that is for its maintainer to close.
    is_closed = not due and bool(defect.violations)
    note = "edited by hand, and all its cases pass" if is_closed else "edited by hand"
    log.move(
        defect, "completed" if is_closed else None, note, case=name, diagnosis=cause or defect.diagnosis, patch=None
    )
    return Checked(changed, due)


def _work_in(project: Project, case: Case) -> list[Work]:
    """Gives the work of each stored run in which a model did the case's job."""
    recording = fresh_recording(project, case)
    runs = recording.runs if recording and recording.source == "model" else ()
    results = ((run, assess_run(project, case, run)) for run in runs if not stayed_out(run, case))
    return [work_of(run, project.policy(case, run)) for run, result in results if result.did_job and not result.stopped]


def _edits(old: dict[str, bytes], new: dict[str, bytes]) -> Edits:
    """A checkout can have other line endings than its commit."""
    changed = (p for p in new if p not in old or with_unix_newlines(old[p]) != with_unix_newlines(new[p]))
    return dict.fromkeys(old.keys() - new.keys()) | {path: new[path] for path in changed}


def _require_same_tests(before: Project, after: Project, old: Component) -> None:
    """New cases are welcome."""
    now = {case.id: (case.spec, after.allowances(case), after.promises(case)) for case in after.cases([old.key])}
    for case in before.book.cases_of(old):
        if now.get(case.id) != (case.spec, before.allowances(case), before.promises(case)):
            raise RejectedAttempt(f"refused: it changes the case {case.id}, or what that is held to")
    if before.toolkit.config.ignore != after.toolkit.config.ignore:
        raise RejectedAttempt("refused: it changes `ignore` in harness.yaml")
