"""Makes a permanent case of a defect's scenario."""

from itertools import count

import msgspec
from msgspec.structs import replace

from harness.gauntlet.defects.duties import states_an_outcome
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import Defect, required_case
from harness.masking.masker import Masker
from harness.spec.case_editing import append_cases
from harness.spec.cases import CASES_FOLDER, CaseFile
from harness.spec.yamlfile import read_yaml
from harness.spec.yamltext import as_yaml
from harness.storage import require_within
from harness.toolkit.invented import in_tests_of
from harness.verify.project import Project


def promote_logged(project: Project, log: DefectLog, defect: Defect) -> str:
    """Says what was done."""
    path, name = promote(project, defect)
    if name != defect.case:
        log.move(defect, None, f"promoted to the case {name}", case=name)
    case = required_case(project, defect)
    advice = (
        ""
        if states_an_outcome(project, case)
        else " Give it an `expect` or a `must`, or `harness fix` can only diagnose it."
    )
    return f"{defect.id} is the case {name} in {path}.{advice} Record it with: {project.command('record', case)}"


def promote(project: Project, defect: Defect) -> tuple[str, str]:
    """The case file, and the name of the case in it."""
    case = required_case(project, defect)
    label = case.path or f"{CASES_FOLDER}/{defect.skill}.yaml"
    masker = Masker(is_invented=in_tests_of(project.toolkit.root))
    masked = masker.value(case.spec)
    present = [other.spec for other in project.book.cases_of(case.component)]
    if same := next((spec for spec in present if replace(spec, name=case.spec.name) == masked), None):
        return label, same.name
    taken = {spec.name.lower() for spec in present}
    names = (case.spec.name if number == 1 else f"{case.spec.name[:55]}-{number}" for number in count(1))
    spec = replace(masked, name=next(name for name in names if name.lower() not in taken))
    path = require_within(project.toolkit.root, label)
    # The default case exists only while the file lists none.
    added = [spec] if path.exists() and read_yaml(path, CaseFile, label).cases else [*present, spec]
    entries = [{"name": entry.name} | msgspec.json.decode(msgspec.json.encode(entry)) for entry in added]
    append_cases(path.resolve(), label, as_yaml(entries))
    masker.warn(f"the case `{spec.name}` of {label}")
    return label, spec.name
