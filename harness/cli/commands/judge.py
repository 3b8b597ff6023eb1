"""`harness judge`."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, DryRun, Jobs, Model, Root, Skills, TextOrJson, Yes
from harness.console.consent import confirm_spending
from harness.console.output import note, show
from harness.console.text import one_line, plural
from harness.errors import ExitCode, HarnessError

if TYPE_CHECKING:
    from harness.grade.judging.assignments import Assignments
    from harness.grade.judging.command import Judged
    from harness.grade.judging.plan import Plan


@listed(Task.GRADE, 2, "harness judge --mode spec --dry-run", "harness judge --mode triggers --skill review --budget 1")
def judge(
    root: Root = Path(),
    skills: Skills = None,
    mode: Annotated[
        Literal["spec", "category", "triggers", "axes"],
        typer.Option(help="By its spec, its category's rubric, its trigger cases, or the scorecard's axes."),
    ] = "spec",
    everything: Annotated[bool, typer.Option("--all", help="Also judge what is up to date.")] = False,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Remove judgements of any mode whose skill or agent is gone, and judge nothing."),
    ] = False,
    output: TextOrJson = "text",
) -> None:
    """Have a model read skills and agents, and keep its verdicts. Those that are up to date are shown for free.

    Costs and --budget are counted at the price in `grade.ceiling`, not at the real one. A dearer model can exceed them.
    """
    from harness.evidence.store import Store
    from harness.grade.judging.assignments import Assignments
    from harness.grade.judging.plan import make_plan
    from harness.grade.judging.render import render_json, render_plan, render_text
    from harness.grade.judging.results import exit_code
    from harness.grade.judging.store import prune_judgements
    from harness.toolkit.discovery import load_toolkit
    from harness.toolkit.graph import Graph

    if prune and (skills or everything):
        raise HarnessError("--prune judges nothing and looks at the whole toolkit. Leave out --skill and --all.")
    toolkit = load_toolkit(root)
    with Store(toolkit.root).locked():
        if prune:
            return _show_pruned(prune_judgements(toolkit, dry_run=dry_run), output, dry_run=dry_run)
        assignments = Assignments(Graph(toolkit))
        plan = make_plan(assignments, skills, mode, everything=everything, model=model, budget=budget)
        for problem in assignments.triggers.problems if mode == "triggers" else ():
            note(one_line(problem))
        typer.echo(render_plan(plan), err=output == "json" or not dry_run)
        judged = _carry_out(assignments, plan, jobs, yes=yes) if plan.items and not dry_run else None
    results = [judged.results.get(result.item, result) if judged else result for result in plan.results]
    if output == "json":
        show(render_json(results))
    elif not dry_run or plan.settled:
        show(render_text(plan.settled if dry_run else results))
    if judged and judged.refusal:
        raise HarnessError(judged.refusal)
    if dry_run:
        raise typer.Exit(ExitCode.OK if any(r.state != "unassessable" for r in results) else ExitCode.UNPROVEN)
    raise typer.Exit(exit_code(results) or (ExitCode.UNPROVEN if judged and judged.fell_short else ExitCode.OK))


def _show_pruned(paths: list[str], output: str, *, dry_run: bool) -> None:
    lines = [one_line(f"{'Would remove' if dry_run else 'Removed'} {path}") for path in paths] or ["Nothing to prune."]
    show(json.dumps({"pruned": paths}) if output == "json" else "\n".join(lines))


def _carry_out(assignments: "Assignments", plan: "Plan", jobs: int, *, yes: bool) -> "Judged":
    if find_spec("anthropic") is None:
        raise HarnessError("asking a model needs the `record` extra. In a clone, run `pip install '.[record]'`.")
    from harness.console.progress import Progress
    from harness.grade.judging.command import carry_out

    judged = carry_out(assignments, plan, jobs, Progress(), lambda: confirm_spending(plan.most_usd, yes=yes))
    if judged.fell_short and not judged.refusal:
        cause = "The budget ran out, and " if judged.out_of_budget else ""
        again = "Raise --budget" if plan.is_over_budget else "Run it again"
        note(f"{cause}{plural(len(judged.fell_short), 'item')} fell short. {again} to ask for what is missing.")
    tokens = f"{judged.input_tokens:,} tokens in and {judged.output_tokens:,} out"
    note(f"Stored {plural(judged.stored, 'judgement')}: {tokens}, or ${judged.cost_usd:.2f} at the ceiling price.")
    return judged
