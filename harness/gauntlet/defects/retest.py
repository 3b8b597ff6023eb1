"""Runs a defect's case again, on the toolkit as it is now."""

from harness.errors import ExitCode
from harness.gauntlet.defects.duties import may_lapse, unshown
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import Defect, required_case, text_digest, trials_for
from harness.gauntlet.fix.opinions import Asking, Opinions
from harness.gauntlet.ledger import Halt, Runs
from harness.gauntlet.outcome import conditions, outcome_of
from harness.verify.contracts.promises import unsettled
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.proof import UNCHANGED


async def retest(
    project: Project, log: DefectLog, defect: Defect, runs: Runs, ask: Asking | None = None
) -> tuple[str, ExitCode]:
    """What came of it, which the log now says too."""
    case = required_case(project, defect)
    now = conditions(project, case)
    for _ in range(trials_for(defect, case)):
        try:
            run = (await runs.run(project, case, f"{defect.id} {case.id}")).run
            result = await Opinions(project, ask).assess(case, run)
        except Halt as halt:
            return f"not retested: {halt}", ExitCode.UNPROVEN
        doubts = tuple(doubt for doubt in result.doubts if not (defect.pressures and doubt is UNCHANGED))
        if defect.kind == "scenario":
            doubts = outcome_of(project, case, run, pressed=bool(defect.pressures)).doubts
        else:
            doubts += tuple(map(unsettled, unshown(result)))
        faulted = {breach.promise for breach in defect.violations}
        unsure = (held for held in result.promises if held.state == "unchecked" and sentence(held.promise) in faulted)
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
    log.move(defect, "completed", note := "retested: it kept its promises", patch=None)
    return note, ExitCode.OK


def _why_unproven(defect: Defect, doubts: tuple[str, ...], is_unchanged: bool) -> str | None:
    if doubts:
        return "; ".join(doubts)
    if defect.violations and is_unchanged:
        return "this run behaved, but nothing has changed since one that didn't"
    if not defect.violations and defect.kind != "scenario":
        return "no contract is broken, but none ever was. Judge the description in `harness review`"
    return None
