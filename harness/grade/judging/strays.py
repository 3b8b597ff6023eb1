"""Stored judgements of which nothing is left to be about."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.checkout import uncommitted
from harness.console.consent import confirm_removal
from harness.errors import HarnessError
from harness.evidence.codec import Damaged
from harness.evidence.judgements import FOLDER
from harness.evidence.opinions import PREFIX, opinion_path
from harness.grade.judging.model import READINGS
from harness.toolkit.model import Component
from harness.toolkit.tree import parent
from harness.verify.project import Project


def stray_judgements(project: Project) -> list[str]:
    """Those whose skill, agent or tape is gone. Other files in the folder aren't ours."""
    tree, strays = project.toolkit.tree, []
    owners = {f"{FOLDER}/{component.key}": component for component in project.toolkit.components}
    kept = cache(lambda folder: _of_stored_tapes(project, owners[folder]))
    for path in tree.files_under(FOLDER):
        folder, name = parent(path), path.rpartition("/")[2].removesuffix(".json")
        is_ours = path.endswith(".json") and (name in READINGS or name.startswith(PREFIX))
        if is_ours and folder != FOLDER and tree.real(path) == path:
            with suppress(Damaged):  # that tape may yet be restored
                if folder not in owners or (name not in READINGS and path not in kept(folder)):
                    strays.append(path)
    return strays


def _of_stored_tapes(project: Project, component: Component) -> set[str]:
    cases = (each for case in project.book.cases_of(component) for each in (case, case.control) if each)
    return {opinion_path(case, run) for case in cases if (found := project.store.read(case.id)) for run in found.runs}


def prune_judgements(project: Project, *, dry_run: bool, yes: bool) -> list[str]:
    root = project.toolkit.root
    if not project.toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every judgement. Check the toolkit's root.")
    strays = stray_judgements(project)
    confirm_removal(uncommitted(root, strays), yes=yes or dry_run)
    for path in () if dry_run else map(Path, strays):
        (root / path).unlink()
        for folder in path.parents[:-1]:
            with suppress(OSError):
                (root / folder).rmdir()
    return strays
