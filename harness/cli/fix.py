"""`harness fix`: repairs the skills of the open defects in parallel, and reports on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli._options import BudgetUsd, DryRun, Jobs, Model, Root, Skills, Task, WhichSandbox, Yes, listed
from harness.console import Progress, confirm_hosts, confirm_spending, note, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.formats.gauntlet import edit_lines, how_to_apply, instruction_lines, repair_lines, repair_plan_text
from harness.gauntlet.defects import DefectLog, require_own_scenario
from harness.gauntlet.ledger import Runner
from harness.model.batch import Budget, gather, run_to_end
from harness.record import require_recording
from harness.repair.plan import Repaired, make_plan
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

if TYPE_CHECKING:
    from harness.repair.copy import Branch

Defects = Annotated[
    list[str] | None, typer.Option("--defect", metavar="ID", help="Only this defect, even if quarantined. Repeatable.")
]


@listed(Task.STRESS, 11, "harness fix --dry-run", "harness fix --budget 10 --branch repairs")
def fix(
    root: Root = Path(),
    skills: Skills = None,
    defects: Defects = None,
    max_attempts: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="Attempts for each skill.")] = 2,
    edited: Annotated[
        bool,
        typer.Option("--edited", help="Check your own edit for one --defect, and add cases that guard it. Free."),
    ] = False,
    cause: Annotated[str | None, typer.Option(metavar="FILE:LINE: WHY", help="With --edited, the diagnosis.")] = None,
    base: Annotated[str, typer.Option(metavar="REF", help="With --edited, the commit from before the edit.")] = "HEAD",
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Also commit the result to a new branch.")] = None,
    budget: BudgetUsd = None,
    jobs: Jobs = 1,
    model: Model = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
) -> ExitCode:
    """Diagnose the open defects, and repair their skills in a copy. The result is a patch."""
    project = Project(load_toolkit(root))
    if edited or cause:
        if not edited or len(defects or ()) != 1 or dry_run or branch:
            raise HarnessError("--edited takes one --defect, and no --dry-run or --branch. --cause needs --edited.")
        return _check_edit(project, (defects or [])[0], base, cause)
    plan = make_plan(project, skills or (), defects or (), max_attempts)
    text = repair_plan_text(plan, Budget(project.toolkit.config.record.run_budget, budget))
    if dry_run or not plan.groups:
        show(text)
        return ExitCode.UNPROVEN if plan.left_alone and not dry_run else ExitCode.OK
    for defect in (target.defect for group in plan.groups for target in group.targets if sandbox == "none"):
        require_own_scenario(project, defect)
    note(text)

    # A dry run works without the `record` extra.
    require_recording()
    from harness.repair.attempts import Repair
    from harness.repair.copy import Branch

    log = DefectLog(project.toolkit.root)
    with project.store.locked():
        target = None if branch is None else Branch(project.toolkit.root, branch)
        with Runner(project, jobs=jobs, model=model, budget=budget, sandbox=sandbox, progress=Progress()) as runner:
            confirm_hosts(project.book.cases(group.component for group in plan.groups), yes=yes)
            confirm_spending(runner.budget.most(plan.most_runs), yes=yes)
            repairs = [
                Repair(project, group, runner, model, sandbox=sandbox, budget=runner.budget) for group in plan.groups
            ]
            with runner.progress.showing(plan.most_runs, runner.budget):
                results = run_to_end(gather(repair.run(max_attempts) for repair in repairs))
        lines = [line for result in results for line in (*repair_lines(result, log), *_hand_over(result, target), "")]
    show("\n".join(map(one_line, [*lines, f"This command spent ${runner.budget.spent:.2f}."])))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    statuses = {log.get(id_).status for result in results for id_ in result.defects}
    if "quarantined" in statuses:
        return ExitCode.BROKEN
    is_whole = statuses == {"completed"} and not plan.left_alone and not (target and target.missed)
    return ExitCode.OK if is_whole else ExitCode.UNPROVEN


def _check_edit(project: Project, id_: str, base: str, cause: str | None) -> ExitCode:
    require_recording()
    from harness.repair.by_hand import check_edit, diagnosis_in
    from harness.repair.editor import RejectedAttempt

    log = DefectLog(project.toolkit.root)
    try:
        checked = check_edit(project, log.get(id_), base, diagnosis_in(cause) if cause else None)
    except RejectedAttempt as refusal:
        show(one_line(f"The edit doesn't count: {refusal}"))
        return ExitCode.BROKEN
    defect = log.get(id_)
    show("\n".join(map(one_line, edit_lines(project, defect, checked.instructions, checked.due))))
    if any(result.verdict == "fail" for result in checked.due):
        return ExitCode.BROKEN
    return ExitCode.OK if defect.status == "completed" and not checked.due else ExitCode.UNPROVEN


def _hand_over(result: Repaired, branch: "Branch | None") -> Iterator[str]:
    if result.patch is None:
        return
    repaired = [id_ for id_ in result.defects if id_ not in result.remarks]
    state = "none of its cases fails" if result.unproven else "all of its cases pass"
    yield f"{result.skill}: repaired, and {state}. The patch has the edit, cases and snapshots."
    yield from instruction_lines(result.instructions)
    yield from result.unproven
    if branch:
        problem = branch.commit(result.patch.read_bytes(), f"Fix {result.skill}\n\nRepairs {', '.join(repaired)}.\n")
        yield f"It isn't on the branch: {problem}" if problem else f"It is on the branch {branch.name}."
    yield how_to_apply(result.patch)
