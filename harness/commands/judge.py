"""`harness judge`: a model's verdicts on recorded trials, and on the text of skills and agents."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import confirm_spending, note, one_line, plural, show
from harness.errors import ExitCode, HarnessError
from harness.evidence.judgements import Mode
from harness.formats.judgements import render_json, render_plan, render_text
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.plan import JudgePlan, make_plan, subjects_of
from harness.grade.judging.results import JudgeResult, exit_code, prune_judgements


def run(
    root: Path,
    skills: Sequence[str] | None,
    mode: Mode | None,
    *,
    everything: bool,
    jobs: int,
    model: str | None,
    budget: float | None,
    dry_run: bool,
    yes: bool,
    output: str,
) -> ExitCode:
    project = project_of(root)
    with project.store.locked():
        assignments = Assignments(project)
        subjects = subjects_of(assignments, skills, mode)
        plan = make_plan(project.toolkit, subjects, everything=everything, model=model, budget=budget)
        for problem in assignments.triggers.problems if mode == "triggers" else ():
            note(one_line(problem))
        (show if dry_run and output != "json" else note)(render_plan(plan))
        if plan.items and not dry_run:
            return _ask(plan, jobs, output, yes=yes)
    if output == "json" or not dry_run or plan.settled:
        _show(plan.settled if dry_run and output != "json" else plan.results, output)
    if dry_run:
        return ExitCode.OK if any(result.state != "unassessable" for result in plan.results) else ExitCode.UNPROVEN
    return exit_code(plan.results)


def prune(root: Path, output: str, *, dry_run: bool, yes: bool) -> ExitCode:
    project = project_of(root)
    with project.store.locked():
        paths = prune_judgements(project, dry_run=dry_run, yes=yes)
    lines = [one_line(f"{'Would remove' if dry_run else 'Removed'} {path}") for path in paths] or ["Nothing to prune."]
    show(json.dumps({"pruned": paths}) if output == "json" else "\n".join(lines))
    return ExitCode.OK


def _ask(plan: JudgePlan, jobs: int, output: str, *, yes: bool) -> ExitCode:
    if find_spec("anthropic") is None:
        raise HarnessError("asking a model needs the `record` extra. In a clone, run `pip install '.[record]'`.")
    from harness.console import Progress
    from harness.grade.judging.run import carry_out, client_of
    from harness.record.batch import run_to_end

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
    results = [judged.result_for(result) for result in plan.results]
    _show(results, output)
    if judged.refusal:
        raise HarnessError(judged.refusal)
    return exit_code(results) or (ExitCode.UNPROVEN if judged.fell_short else ExitCode.OK)


def _show(results: list[JudgeResult], output: str) -> None:
    show(render_json(results) if output == "json" else render_text(results))
