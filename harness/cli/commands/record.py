"""`harness record`."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.consent import confirm_spending
from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, NoSandbox, Root, Skills, Yes
from harness.cli.output import note, show
from harness.console.text import one_line, plural
from harness.errors import ExitCode, HarnessError

if TYPE_CHECKING:
    from harness.record.command import Recorded
    from harness.verify.assessor import Assessor
    from harness.verify.planning.plan import Plan, Request


@listed(
    Task.VERIFY,
    2,
    "harness record --dry-run  # the plan and its cost",
    "harness record --skill review --trials 3  # three runs of each case",
    "harness record --scripted  # free, with no key",
)
def record(
    root: Root = Path(),
    skills: Skills = None,
    everything: Annotated[bool, typer.Option("--all", help="Also record the cases that are up to date.")] = False,
    scripted: Annotated[bool, typer.Option("--scripted", help="Play each case's script. Free, and no key.")] = False,
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="Runs for each case.")] = None,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="Remove all snapshots whose skill or case is gone, and then record as without this flag."
        ),
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Record anew, and drop what the snapshots held.")] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Record only part I of N, as in a CI matrix.")] = "1/1",
) -> None:
    """Run skills in throwaway repositories, and write snapshots of what they do."""
    from harness.formats.assessment.text import render
    from harness.formats.plan import render_plan
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor
    from harness.verify.planning.plan import Request, make_plan
    from harness.verify.results import Assessment

    request = Request(
        skills or (), everything, scripted, trials, jobs, model, budget, not no_sandbox, forget, _parse_shard(shard)
    )
    assessor = Assessor(load_toolkit(root))
    with assessor.store.locked():
        plan = make_plan(assessor, request)
        if plan.items and not dry_run:
            import_module("harness.record")  # says now if the extra is missing
        if prune:
            _prune(assessor, dry_run=dry_run)
        typer.echo(render_plan(plan, request), err=not dry_run)
        if dry_run or not plan.cases:
            # With more shards than cases, an empty one is no fault.
            raise typer.Exit(ExitCode.OK if plan.cases or assessor.cases(skills) else ExitCode.UNPROVEN)
        recorded = _carry_out(assessor, plan, request, yes=yes) if plan.items else None
    exempt = () if skills else tuple(sorted(skill.key for skill in assessor.exempt()))
    assessment = Assessment(tuple(map(assessor.assess_case, plan.cases)), exempt=exempt)
    show(render(assessment))
    if recorded and recorded.refusal:
        raise HarnessError(recorded.refusal)
    fell_short = recorded and (recorded.not_stored or recorded.not_run)
    raise typer.Exit(assessment.exit_code or (ExitCode.UNPROVEN if fell_short else ExitCode.OK))


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise HarnessError(f"--shard takes I/N with I from 1 to N, such as 2/4, and not `{text}`")
    return int(match[1]), int(match[2])


def _prune(assessor: "Assessor", *, dry_run: bool) -> None:
    if not assessor.toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every snapshot. Check the toolkit's root.")
    for case_id in assessor.orphans(assessor.book.cases(assessor.toolkit.components)):
        if not dry_run:
            assessor.store.remove(case_id)
        note(one_line(f"{'Would remove' if dry_run else 'Removed'} the snapshot of {case_id}"))


def _carry_out(assessor: "Assessor", plan: "Plan", request: "Request", *, yes: bool) -> "Recorded":
    from harness.console.progress import Progress
    from harness.record.command import carry_out

    confirm = None if request.scripted else lambda: confirm_spending(plan.most_usd, yes=yes)
    recorded = carry_out(assessor, plan, request, Progress(), confirm)
    for case_id in recorded.not_stored:
        note(one_line(f"{case_id}: the new run was inconclusive, so the earlier snapshot stays."))
    if recorded.not_run and not recorded.refusal:
        note(f"The budget ran out with {plural(len(recorded.not_run), 'case')} left. Run it again to go on.")
    cost = "" if request.scripted else f" for {'' if recorded.cost_is_exact else 'at most '}${recorded.cost_usd:.2f}"
    note(f"Recorded {plural(len(recorded.stored), 'case')}{cost}.")
    return recorded
