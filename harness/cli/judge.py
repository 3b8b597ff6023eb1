"""`harness judge`: a model's verdicts on recorded trials, and on the text of skills and agents."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli._options import BudgetUsd, DryRun, Jobs, Model, Root, Skills, Task, TextOrJson, Yes, listed
from harness.console import Progress, confirm_spending, note, one_line, plural, show
from harness.errors import ExitCode, HarnessError
from harness.formats.judgements import FORMATS, plan_text
from harness.grade.judging.answers import Judged
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.exchange import take_answers, write_questions
from harness.grade.judging.plan import JudgePlan, make_plan, subjects_of
from harness.grade.judging.results import exit_code, prune_judgements
from harness.record import require_recording
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


@listed(Task.GRADE, 2, "harness judge --dry-run", "harness judge --mode triggers --skill review --budget 1")
def judge(
    root: Root = Path(),
    skills: Skills = None,
    mode: Annotated[
        Literal["spec", "category", "triggers", "axes", "promises"] | None,
        typer.Option(
            help="What to judge by: `judged` promises, a spec, a category's rubric, trigger cases or the score's axes."
            " The default is `promises` and `spec`, as far as the toolkit has them."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also judge what is up to date.")] = False,
    jobs: Jobs = 1,
    model: Model = None,
    budget: BudgetUsd = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Remove the judgements whose skill, agent or tape is gone, and judge nothing."),
    ] = False,
    questions: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the open questions there, and ask no model.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Check and store the answers there, and ask no model.")
    ] = None,
    by: Annotated[str, typer.Option(metavar="NAME", help="With --answers, who gave them.")] = "",
    output: TextOrJson = "text",
) -> ExitCode:
    """Have a model judge recorded runs, skills and agents, and store its verdicts. Stored ones cost nothing.

    Costs and --budget are counted at the price in `grade.ceiling`, not at the real one. A dearer model can exceed them.
    """
    if prune and (skills or everything):
        raise HarnessError("--prune judges nothing and looks at the whole toolkit. Leave out --skill and --all.")
    if (questions or answers) and sum(map(bool, (questions, answers, prune, dry_run, model))) > 1:
        raise HarnessError("--questions and --answers can't go together, or with --prune, --dry-run or --model.")
    if bool(answers) != bool(by.strip()):
        raise HarnessError("--answers and --by go together, so that each judgement says who made it.")
    project = Project(load_toolkit(root))
    with project.store.locked():
        if prune:
            paths = prune_judgements(project, dry_run=dry_run, yes=yes)
            lines = [one_line(f"{'Would remove' if dry_run else 'Removed'} {path}") for path in paths]
            show(json.dumps({"pruned": paths}) if output == "json" else "\n".join(lines) or "Nothing to prune.")
            return ExitCode.OK
        assignments = Assignments(project)
        subjects = subjects_of(assignments, skills, mode)
        plan = make_plan(project.toolkit, subjects, everything=everything, model=model, budget=budget)
        for problem in assignments.triggers.problems if mode == "triggers" else ():
            note(one_line(problem))
        if questions:
            written = {str(path): label for path, label in write_questions(plan, questions)}
            lines = [one_line(f"{path}: {label}") for path, label in written.items()]
            if written or output == "json":
                show(json.dumps({"questions": written}) if output == "json" else "\n".join(lines))
                return ExitCode.OK if written else exit_code(plan.results)
        if answers:
            judged = take_answers(plan, answers, by.strip())
            if judged.fell_short:
                note(f"{plural(len(judged.fell_short), 'item')} fell short. --questions writes out what is missing.")
            note(f"Stored {plural(len(judged.stored_paths), 'judgement')}.")
            return _report(plan, judged, output)
        (show if dry_run and output != "json" else note)(plan_text(plan))
        if plan.items and not dry_run:
            return _ask(plan, jobs, output, yes=yes)
    if output == "json" or not dry_run or plan.settled:
        show(FORMATS[output](plan.settled if dry_run and output != "json" else plan.results))
    if dry_run:
        return ExitCode.OK if any(result.state != "unassessable" for result in plan.results) else ExitCode.UNPROVEN
    return exit_code(plan.results)


def _ask(plan: JudgePlan, jobs: int, output: str, *, yes: bool) -> ExitCode:
    require_recording()
    from harness.grade.judging.run import carry_out, client_of
    from harness.model.batch import run_to_end

    client = client_of(plan)
    confirm_spending(plan.most_usd, yes=yes)
    judged = run_to_end(carry_out(plan, client, jobs, Progress()))
    if judged.fell_short and not judged.refusal:
        cause = "The budget ran out, and " if judged.out_of_budget else ""
        again = "Raise --budget" if plan.is_over_budget else "Run it again"
        note(f"{cause}{plural(len(judged.fell_short), 'item')} fell short. {again} to ask for what is missing.")
    tokens = f"{client.input_tokens:,} tokens in and {client.output_tokens:,} out"
    stored = plural(len(judged.stored_paths), "judgement")
    note(f"Stored {stored}: {tokens}, or ${judged.cost_usd:.2f} at the ceiling price.")
    return _report(plan, judged, output)


def _report(plan: JudgePlan, judged: Judged, output: str) -> ExitCode:
    results = [judged.result_for(result) for result in plan.results]
    show(FORMATS[output](results))
    if judged.refusal:
        raise HarnessError(judged.refusal)
    return exit_code(results) or (ExitCode.UNPROVEN if judged.fell_short else ExitCode.OK)
