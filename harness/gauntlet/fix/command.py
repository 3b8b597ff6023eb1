"""Repairs the groups of a plan in parallel, and reports on them. It needs the `record` extra."""

import os
import shlex
from collections.abc import Iterator

from harness.console.text import one_line
from harness.errors import ExitCode
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.words import evidence, headline
from harness.gauntlet.fix.delivery import Branch
from harness.gauntlet.fix.plan import Plan
from harness.gauntlet.fix.repair import Repair, Repaired
from harness.gauntlet.runner import Runner
from harness.record.batch import gather, run_to_end
from harness.verify.assessor import Assessor


def carry_out(
    assessor: Assessor, plan: Plan, runner: Runner, attempts: int, branch: Branch | None
) -> tuple[str, ExitCode]:
    means = runner.means
    repairs = [Repair(assessor, group, runner, means.model, sandbox=means.sandbox) for group in plan.groups]
    with runner.progress.showing(plan.most_runs, runner.budget):
        results = run_to_end(gather(repair.run(attempts) for repair in repairs))
    log = DefectLog(assessor.toolkit.root)
    lines = [line for result in results for line in (*_account(result, log), *_hand_over(result, branch), "")]
    report = "\n".join(map(one_line, [*lines, f"This command spent ${runner.budget.spent:.2f}."]))
    statuses = {log.get(id_).status for result in results for id_ in result.defects}
    if "quarantined" in statuses:
        return report, ExitCode.BROKEN
    is_whole = statuses == {"completed"} and not plan.left_alone and not (branch and branch.missed)
    return report, ExitCode.OK if is_whole else ExitCode.UNPROVEN


def _account(result: Repaired, log: DefectLog) -> Iterator[str]:
    for defect in map(log.get, result.defects):
        yield f"{defect.status.upper()} {headline(defect)}"
        yield from (f"    {line}" for line in evidence(defect))
        if remark := result.remarks.get(defect.id):
            yield f"    no repair was tried: {remark}"
    for number, setback in enumerate(result.setbacks, 1):
        yield f"{result.skill}: attempt {number} was undone: {setback}"
    if result.halted:
        yield f"{result.skill}: stopped, as {result.halted.rstrip('.')}. Run it again to go on."


def _hand_over(result: Repaired, branch: Branch | None) -> Iterator[str]:
    if result.patch is None:
        return
    repaired = [id_ for id_ in result.defects if id_ not in result.remarks]
    yield f"{result.skill}: repaired, and all of its cases pass. The patch has the edit, cases and snapshots."
    if branch:
        problem = branch.commit(result.patch.read_bytes(), f"Fix {result.skill}\n\nRepairs {', '.join(repaired)}.\n")
        yield f"It isn't on the branch: {problem}" if problem else f"It is on the branch {branch.name}."
    place = [] if (root := os.path.relpath(result.patch.parents[2])) == "." else ["-C", root]
    yield f"Read it, then run: {shlex.join(['git', *place, 'apply', f'.harness/fix/{result.patch.name}'])}"
