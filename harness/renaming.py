"""Moves what is stored under a skill's name, beside its snapshots: judgements, defects, scores and proposals."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from harness.changes.renames import Renames
from harness.evidence.judgements import Judgement, Mode, Ruling, judgement_path, move_judgement, read_judgement
from harness.gauntlet.defects import LOG_FILE, Defect, DefectLog
from harness.gauntlet.proposals import proposals_file
from harness.grade.items import Unassessable, graded
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import READINGS, Assignment
from harness.grade.scoring.history import HISTORY_FILE, rename_items
from harness.storage import Damaged, require_within
from harness.toolkit.model import Component
from harness.verify.project import Project


def follow_renames(project: Project, renames: Renames, cases: Mapping[str, str]) -> Iterator[str]:
    """Gives the files that it changed. `cases` leads from the old id of each case that moved to its new one."""
    root, assignments, back = project.toolkit.root, Assignments(project), renames.reversed()
    for component in graded(project.toolkit) if renames.keys else ():
        for mode in READINGS:
            with suppress(Damaged):
                yield from _judgement(assignments, component, mode, renames, back)
    for component in project.toolkit.components:
        if former := back.keys.get(component.key):
            yield from _moved(root, proposals_file(structs.replace(component, key=former)), proposals_file(component))
    if DefectLog(root).rewrite(lambda defect: _defect(defect, renames, cases)):
        yield LOG_FILE
    if renames.keys and rename_items(root, renames.keys):
        yield HISTORY_FILE


def _moved(root: Path, old: str, new: str) -> Iterator[str]:
    if (root / old).is_file() and not (target := require_within(root, new)).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        require_within(root, old).rename(target)
        yield new


def _defect(defect: Defect, renames: Renames, cases: Mapping[str, str]) -> Defect:
    """It keeps its id, by which people know it."""
    case = cases.get(f"{defect.skill}/{defect.case}", "").rpartition("/")[2] or defect.case
    found, scenario = defect.diagnosis, defect.scenario
    if scenario and scenario.prompt and scenario.prompt.startswith("/"):
        command, space, rest = scenario.prompt.partition(" ")
        scenario = structs.replace(scenario, prompt=renames.in_text(command) + space + rest)
    diagnosis = structs.replace(found, file=renames.in_name(found.file)) if found else None
    skill = renames.keys.get(defect.skill, defect.skill)
    return structs.replace(defect, skill=skill, case=case, scenario=scenario, diagnosis=diagnosis)


def _judgement(
    assignments: Assignments, component: Component, mode: Mode, renames: Renames, back: Renames
) -> Iterator[str]:
    """A sibling's judgement names the skill too, by its description."""
    root, path = assignments.toolkit.root, judgement_path(component.key, mode)
    key = component.key if (root / path).exists() else back.keys.get(component.key, component.key)
    if not (stored := read_judgement(root, source := judgement_path(key, mode), key, mode)):
        return
    moved = structs.replace(stored, item=component.key)
    with suppress(Unassessable):
        moved = _refitted(moved, assignments.of(component, mode), renames, back)
    if moved != stored:
        move_judgement(root, source, path, moved)
        yield path


def _refitted(stored: Judgement, asked: Assignment, renames: Renames, back: Renames) -> Judgement:
    """Makes it fresh again if names are all that changed. The judge must read any other edit."""
    if stored.inputs == asked.inputs:
        return stored
    inputs: dict[str, str] = {}
    for exhibit in asked.exhibits:
        was = exhibit._replace(path=back.in_name(exhibit.path), name=back.names.get(exhibit.name, exhibit.name))
        name, digest = was.input
        is_same = stored.inputs.get(name) == digest
        inputs.update([was.input if is_same else was._replace(text=back.in_text(was.text)).input])
    questions = [question._replace(text=back.in_text(question.text)) for question in asked.questions]
    background = {group: back.in_text(text) for group, text in asked.background.items()}
    askings = (replace(asked, exhibits=[]), replace(asked, exhibits=[], questions=questions, background=background))
    if not any(stored.inputs == inputs | each.inputs for each in askings):
        return stored

    def respelt(ruling: Ruling) -> Ruling:
        cited = ruling.citation and structs.replace(ruling.citation, path=renames.in_name(ruling.citation.path))
        verdict = renames.names.get(ruling.verdict) if asked.mode == "triggers" else None
        return structs.replace(ruling, citation=cited, verdict=verdict or ruling.verdict)

    return structs.replace(stored, inputs=asked.inputs, answers=tuple(map(respelt, stored.answers)))
