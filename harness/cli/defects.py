"""`harness defects`: lists the log, and promotes, quarantines or retests one defect."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli._options import BudgetUsd, Model, Root, Skills, Task, TextOrJson, WhichSandbox, Yes, listed
from harness.console import Progress, as_json, confirm_hosts, confirm_spending, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.formats.gauntlet import defect_table
from harness.gauntlet.defects import (
    Defect,
    DefectLog,
    case_of,
    require_own_scenario,
    required_case,
    trials_for,
    variants_of,
)
from harness.gauntlet.ledger import Runner
from harness.model.batch import run_to_end
from harness.repair.opinions import runs_a_trial
from harness.repair.retest import promote_logged, retest
from harness.spec.config import SandboxName
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project


@listed(Task.STRESS, 12, "harness defects", "harness defects --promote D-5e0c41d7")
def defects(
    root: Root = Path(),
    skills: Skills = None,
    promote: Annotated[str | None, typer.Option(metavar="ID", help="Make its scenario a permanent case.")] = None,
    quarantine: Annotated[str | None, typer.Option(metavar="ID", help="Set it aside, so a gauntlet goes on.")] = None,
    retest: Annotated[str | None, typer.Option(metavar="ID", help="Run its case again, on a model.")] = None,
    output: TextOrJson = "text",
    budget: BudgetUsd = None,
    model: Model = None,
    yes: Yes = False,
    sandbox: WhichSandbox = "auto",
) -> ExitCode:
    """List the defect log, or promote, quarantine or retest a defect."""
    if sum(given is not None for given in (promote, quarantine, retest)) > 1:
        raise HarnessError("give only one of --promote, --quarantine and --retest.")
    if output == "json" and (promote, quarantine, retest) != (None, None, None):
        raise HarnessError("--format json is for the list. Run `harness defects --format json` afterwards.")
    project = Project(load_toolkit(root))
    log = DefectLog(project.toolkit.root)
    if retest is not None:
        return _retest(project, log, log.get(retest), model, budget, yes=yes, sandbox=sandbox)
    if promote is not None:
        _promote(project, log, log.get(promote))
    elif quarantine is not None:
        show(f"Quarantined {log.move(log.get(quarantine), 'quarantined', 'set aside by the maintainer').id}.")
    else:
        found = log.of_skills(project, skills)
        show(as_json({"defects": found}) if output == "json" else defect_table(found))
    return ExitCode.OK


def _retest(
    project: Project,
    log: DefectLog,
    defect: Defect,
    model: str | None,
    budget: float | None,
    *,
    yes: bool,
    sandbox: SandboxName,
) -> ExitCode:
    case = required_case(project, defect)
    if sandbox == "none":
        require_own_scenario(project, defect)
    trials = trials_for(defect, case) + len(variants_of(project, defect, case))

    with Runner(project, model=model, budget=budget, sandbox=sandbox, progress=Progress()) as runner:
        confirm_hosts([case], yes=yes)
        confirm_spending(runner.budget.most(trials * runs_a_trial(project, case)), yes=yes)
        with runner.progress.showing(trials, runner.budget):
            what, exit_code = run_to_end(retest(project, log, defect, runner, runner.budget))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    show(one_line(f"{defect.id} was {what}. It is {log.get(defect.id).status}."))
    return exit_code


def _promote(project: Project, log: DefectLog, defect: Defect) -> None:
    """A surveyed run has no scenario, so its case is made of its transcript."""
    from harness.onboarding.importing.past_run import import_run

    if not defect.transcript or not defect.entry or case_of(project, defect) is not None:
        show(one_line(promote_logged(project, log, defect)))
        return
    transcript, entry = Path(defect.transcript).expanduser(), defect.entry
    if not transcript.is_file():
        raise HarnessError(f"the transcript of {defect.id} isn't at {transcript}. Promote it where it was filed.")
    show(import_run(project, transcript, entry, dry_run=False))
    names = (case.spec.name for case in Project(load_toolkit(project.toolkit.root)).cases([defect.skill]))
    if name := next((name for name in names if name.endswith(entry[:8])), None):
        log.move(defect, None, f"promoted to the case {name}", case=name)
