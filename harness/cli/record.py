"""`harness record`: plans the runs, has them made, and judges what was stored."""

import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from posixpath import dirname
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from harness.checkout import uncommitted
from harness.cli._options import BudgetUsd, DryRun, Jobs, Model, Root, Skills, Task, WhichSandbox, Yes, listed
from harness.console import Progress, confirm_removal, note, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.evidence.store import Store, snapshot_path, tape_path
from harness.formats import assessment
from harness.formats.recording import carry_text, plan_text
from harness.record import require_recording
from harness.record.carry import carry
from harness.record.plan import Request, make_plan, worth_replaying
from harness.record.session import plan_after_refresh, record_due
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project


@listed(
    Task.VERIFY,
    3,
    "harness record --dry-run  # the plan and its cost",
    "harness record --skill review --trials 3  # three runs of each case",
    "harness record --scripted  # free, with no key",
)
def record(
    root: Root = Path(),
    skills: Skills = None,
    everything: Annotated[bool, typer.Option("--all", help="Also record the cases that are up to date.")] = False,
    scripted: Annotated[bool, typer.Option("--scripted", help="Play each case's script. Free, and no key.")] = False,
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many runs each case gets.")] = None,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="First remove the snapshots whose skill or case is gone. Asks if they aren't committed."
        ),
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Record anew, and replace violating trials too.")] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Record only part I of N, as in a CI matrix.")] = "1/1",
    keep_world: Annotated[
        bool, typer.Option("--keep-world", help="Leave each run's repository in a temporary folder, to look at.")
    ] = False,
    carry: Annotated[
        str | None,
        typer.Option(metavar="REASON", help="Carry passing snapshots over a rename or a rewording, with no run."),
    ] = None,
) -> ExitCode:
    """Run skills unattended in throwaway repositories, and write snapshots. Only paid runs need a key."""
    request = Request(
        skills=skills or (),
        everything=everything,
        scripted=scripted,
        trials=trials,
        jobs=jobs,
        model=model,
        budget=budget,
        sandbox=sandbox,
        forget=forget,
        shard=_parse_shard(shard),
        keep_world=keep_world,
    )
    project = Project(load_toolkit(root))
    if carry is not None:
        if everything or forget or prune or model or trials:
            raise HarnessError(
                "--carry runs nothing, so it can't go with --all, --forget, --prune, --model or --trials."
            )
        return _carry(project, request, carry.strip(), dry_run=dry_run)
    if prune:
        skills = _prune(project, request, yes=yes, dry_run=dry_run)
        if request.skills and not skills:
            return ExitCode.OK
        request = replace(request, skills=skills)
    if dry_run:
        show(_dry_plan(project, request))
        show(_readiness(project, request))
    else:
        result = record_due(
            project, request, Progress(), yes=yes, tell=note, show_plan=lambda plan: note(plan_text(plan))
        )
        if result.assessment.cases or result.assessment.strays:
            show(assessment.text(result.assessment))
            if not result.refusal:
                return result.exit_code
        if result.refusal:
            raise HarnessError(result.refusal)
    # With more shards than cases, an empty one is no fault.
    return ExitCode.OK if project.cases(request.skills) else ExitCode.UNPROVEN


def _carry(project: Project, request: Request, reason: str, *, dry_run: bool) -> ExitCode:
    if not reason or reason.startswith("--"):
        raise HarnessError('--carry needs a reason for the reviewer, as in --carry "Fixed a typo."')
    from harness.renaming import follow_renames

    with project.store.locked():
        done = carry(project, request, reason, dry_run=dry_run)
        if not dry_run:
            done.edited.extend(follow_renames(Project(load_toolkit(project.toolkit.root)), done.renames, done.sources))
    (show if dry_run else note)(carry_text(done, dry_run=dry_run))
    if dry_run:
        return ExitCode.OK
    result = assess(Project(load_toolkit(project.toolkit.root)), request.skills)
    show(assessment.text(result))
    return result.exit_code if result.cases or result.strays else ExitCode.OK


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise HarnessError(f"--shard takes I/N with I from 1 to N, such as 2/4, and not `{text}`")
    return int(match[1]), int(match[2])


def _dry_plan(project: Project, request: Request) -> str:
    """Only a replay shows what is free. A dry run makes one only in the sandbox, and needs none."""
    if request.sandbox != "none":
        with suppress(HarnessError), TemporaryDirectory() as folder:
            return plan_text(plan_after_refresh(project, request, Progress(), Store(Path(folder))))
    return plan_text(make_plan(project, request), {case.id for case in worth_replaying(project, request)})


def _readiness(project: Project, request: Request) -> str:
    try:
        require_recording()
        from harness.record.command import readiness
    except HarnessError as error:
        return f"\nThis machine can't record yet: {error}"
    found = readiness(project.toolkit, request.sandbox, scripted=request.scripted)
    return "".join(f"\n{name + ':':<12}{one_line(' '.join(state.split()))}" for name, state in found.items())


def _prune(project: Project, request: Request, *, yes: bool, dry_run: bool) -> list[str]:
    """Removes the orphans within `--skill`, which may name a skill that is gone. Gives the names that remain."""
    if not project.toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every snapshot. Check the toolkit's root.")
    with nullcontext() if dry_run else project.store.locked():
        present = project.book.select(None)
        owners = {case_id: dirname(case_id) for case_id in project.orphans(project.book.cases(present))}
        gone = set(request.skills) & set(owners.values()) - {component.key for component in present}
        names = [name for name in request.skills if name not in gone]
        within = gone | {component.key for component in (project.book.select(names) if names else ())}
        orphans = [case_id for case_id, owner in owners.items() if not request.skills or owner in within]
        files = [path for case_id in orphans for path in (snapshot_path(case_id), tape_path(case_id))]
        confirm_removal(uncommitted(project.toolkit.root, files), yes=yes or dry_run)
        for case_id in orphans:
            if not dry_run:
                project.store.remove(case_id)
            note(one_line(f"{'Would remove' if dry_run else 'Removed'} the snapshot of {case_id}"))
    return names
