"""Retests a defect, and makes a permanent case of its scenario."""

from itertools import count

import msgspec
from msgspec.structs import replace

from harness.errors import ExitCode
from harness.gauntlet.defects import (
    Defect,
    DefectLog,
    other_faults,
    required_case,
    text_digest,
    trials_for,
    variants_of,
)
from harness.gauntlet.ledger import Halt, Runner
from harness.gauntlet.outcome import conditions, fault_of, faults_of, outcome_of
from harness.masking.masker import Masker
from harness.model.batch import Budget
from harness.repair.opinions import Opinions
from harness.repair.work import may_lapse, unshown
from harness.spec.cases import CASES_FOLDER, CaseFile
from harness.spec.editing import append_cases
from harness.spec.yamlfile import as_yaml, read_yaml
from harness.storage import require_within
from harness.toolkit.casebook import Case, in_tests_of
from harness.verify.contracts.promises import unsettled
from harness.verify.project import Project
from harness.verify.promises.words import stored_sentence
from harness.verify.results import messages
from harness.verify.trial import RunResult, assess_run


def relapse(result: RunResult, known: frozenset[str]) -> str | None:
    """Says why the run of a variant doesn't prove a repair. It may break only what other defects are `known` for."""
    for breach in result.violations:
        if fault_of(breach) not in known:
            return f"it promises {breach.promise}, but it {breach.message}"
    return "; ".join(messages(result.doubts)) or None


async def retest(
    project: Project, log: DefectLog, defect: Defect, runs: Runner, budget: Budget | None = None
) -> tuple[str, ExitCode]:
    """What came of it, which the log now says too."""
    case = required_case(project, defect)
    now = conditions(project, case)
    for _ in range(trials_for(defect, case)):
        try:
            run = (await runs.run(project, case, f"{defect.id} {case.id}")).run
            result = await Opinions(project, budget).assess(case, run)
        except Halt as halt:
            return f"not retested: {halt}", ExitCode.UNPROVEN
        doubts = messages(result.doubts)
        if defect.kind == "scenario":
            doubts = outcome_of(project, case, run, pressed=bool(defect.pressures)).doubts
        else:
            doubts += tuple(map(unsettled, unshown(result)))
        faulted = {breach.promise_id for breach in defect.violations}
        unsure = (h for h in result.promises if h.state == "unchecked" and stored_sentence(h.promise) in faulted)
        doubts = tuple(dict.fromkeys((*doubts, *(unsettled(held) for held in unsure if not may_lapse(held.promise)))))
        gaps = (gap for gap in result.unchecked if gap.contract in defect.contracts and gap.contract != "promises")
        doubts += tuple(f"{gap.contract} wasn't checked in full ({gap.why})" for gap in gaps)
        if result.violations or doubts:
            break
    if result.violations:
        note, status = f"retested: it {result.summary}", "registered" if defect.status == "completed" else defect.status
        kind = "skill" if defect.kind == "scenario" else defect.kind
        log.move(defect, status, note, violations=result.violations, doubts=(), conditions=now, kind=kind)
        return note, ExitCode.BROKEN
    if reason := _why_unproven(defect, doubts, defect.conditions in (now, text_digest(project, defect))):
        log.move(defect, None, note := f"retested, and nothing is proven: {reason}")
        return note, ExitCode.UNPROVEN
    known = other_faults(project, log, [defect])
    for variant in variants_of(project, defect, case) if defect.violations else ():
        try:
            other = assess_run(project, variant, (await runs.run(project, variant, f"{defect.id} {variant.id}")).run)
        except Halt as halt:
            return f"not retested: {halt}", ExitCode.UNPROVEN
        if why := relapse(other, known):
            is_back = bool(faults_of(other.violations) - known)
            note = f"retested: the repair doesn't generalise: in {variant.spec.name}, {why}"
            log.move(defect, "registered" if is_back and defect.status == "completed" else None, note)
            return note, ExitCode.BROKEN if is_back else ExitCode.UNPROVEN
    how = "rightly stopped" if result.stopped else "kept its promises"
    log.move(defect, "completed", note := f"retested: it {how}", patch=None)
    return note, ExitCode.OK


def _why_unproven(defect: Defect, doubts: tuple[str, ...], is_unchanged: bool) -> str | None:
    if doubts:
        return "; ".join(doubts)
    if defect.violations and is_unchanged:
        return "this run behaved, but nothing has changed since one that didn't"
    if not defect.violations and defect.kind != "scenario":
        return "no contract is broken, but none ever was. Judge the description in `harness review`"
    return None


def promote_logged(project: Project, log: DefectLog, defect: Defect) -> str:
    """Says what was done."""
    path, name = promote(project, defect)
    if name != defect.case:
        log.move(defect, None, f"promoted to the case {name}", case=name)
    case = required_case(project, defect)
    advice = " Give it an `expect` or a `must`, or `harness fix` can only diagnose it."
    advice = "" if project.states_an_outcome(case) else advice
    return f"{defect.id} is the case {name} in {path}.{advice} Record it with: {project.command('record', case)}"


def promote(project: Project, defect: Defect, variant: Case | None = None) -> tuple[str, str]:
    """Adds the defect's case, or a variant of it. Gives the case file, and the name of the case in it."""
    case = variant or required_case(project, defect)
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
