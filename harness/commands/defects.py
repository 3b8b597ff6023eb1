"""`harness defects`: lists the log, and promotes, quarantines or retests one defect."""

from collections.abc import Sequence
from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import Progress, confirm_hosts, confirm_spending, one_line, show
from harness.errors import ExitCode, HarnessError
from harness.formats.gauntlet import defect_table
from harness.gauntlet.defects import Defect, DefectLog, case_of, required_case, trials_for
from harness.jsontext import as_json
from harness.repair.opinions import within
from harness.repair.retest import promote_logged, retest
from harness.spec.sandbox_choice import SandboxChoice
from harness.verify.project import Project


def show_log(root: Path, skills: Sequence[str] | None, output: str) -> None:
    project = project_of(root)
    found = DefectLog(project.toolkit.root).of_skills(project.toolkit, skills)
    show(as_json({"defects": found}) if output == "json" else defect_table(found))


def promote(root: Path, id_: str) -> None:
    project = project_of(root)
    log = DefectLog(project.toolkit.root)
    defect = log.get(id_)
    if defect.transcript and defect.entry and case_of(project, defect) is None:
        _import(project, log, defect, Path(defect.transcript).expanduser(), defect.entry)
    else:
        show(one_line(promote_logged(project, log, defect)))


def quarantine(root: Path, id_: str) -> None:
    log = DefectLog(project_of(root).toolkit.root)
    show(f"Quarantined {log.move(log.get(id_), 'quarantined', 'set aside by the maintainer').id}.")


def run_again(
    root: Path, id_: str, model: str | None, budget: float | None, *, yes: bool, sandbox: SandboxChoice
) -> ExitCode:
    project = project_of(root)
    log = DefectLog(project.toolkit.root)
    defect = log.get(id_)
    case = required_case(project, defect)
    trials = trials_for(defect, case)

    from harness.gauntlet.runner import Runner, RunOptions
    from harness.record.batch import run_to_end

    runner = Runner(project, RunOptions(1, model, budget, sandbox), Progress())
    confirm_hosts([case], yes=yes)
    confirm_spending(
        runner.budget.most(trials * (1 + any(promise.judged for promise in project.promises(case)))), yes=yes
    )
    with runner.progress.showing(trials, runner.budget):
        what, exit_code = run_to_end(retest(project, log, defect, runner, within(runner.budget)))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    show(one_line(f"{defect.id} was {what}. It is {log.get(id_).status}."))
    return exit_code


def _import(project: Project, log: DefectLog, defect: Defect, transcript: Path, entry: str) -> None:
    """A surveyed run has no scenario, so its case is made of its transcript."""
    from harness.onboarding.importing.convert import import_run

    if not transcript.is_file():
        raise HarnessError(f"the transcript of {defect.id} isn't at {transcript}. Promote it where it was filed.")
    show(import_run(project, transcript, entry, dry_run=False))
    names = (case.spec.name for case in project_of(project.toolkit.root).cases([defect.skill]))
    if name := next((name for name in names if name.endswith(entry[:8])), None):
        log.move(defect, None, f"promoted to the case {name}", case=name)
