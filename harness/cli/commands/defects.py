"""`harness defects`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.listing import Task, listed
from harness.cli.options import BudgetUsd, Model, NoSandbox, Root, Skills, TextOrJson, WhichSandbox, Yes
from harness.console.consent import confirm_hosts, confirm_spending
from harness.console.output import show
from harness.console.text import one_line
from harness.errors import HarnessError
from harness.jsontext import as_json
from harness.spec.sandbox_choice import SandboxChoice, sandbox_choice

if TYPE_CHECKING:
    from harness.verify.assessor import Assessor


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
    no_sandbox: NoSandbox = False,
) -> None:
    """List the defect log, or promote, quarantine or retest a defect."""
    from harness.gauntlet.defects.log import DefectLog
    from harness.gauntlet.defects.promotion import promote_logged
    from harness.gauntlet.defects.words import defect_table
    from harness.toolkit.discovery import load_toolkit
    from harness.verify.assessor import Assessor

    if sum(given is not None for given in (promote, quarantine, retest)) > 1:
        raise HarnessError("give only one of --promote, --quarantine and --retest.")
    if output == "json" and (promote, quarantine, retest) != (None, None, None):
        raise HarnessError("--format json is for the list. Run `harness defects --format json` afterwards.")
    assessor = Assessor(load_toolkit(root))
    log = DefectLog(assessor.toolkit.root)
    if promote is not None:
        show(one_line(promote_logged(assessor, log, log.get(promote))))
    elif quarantine is not None:
        show(f"Quarantined {log.move(log.get(quarantine), 'quarantined', 'set aside by the maintainer').id}.")
    elif retest is not None:
        _retest(assessor, retest, model, budget, yes=yes, sandbox=sandbox_choice(sandbox, no_sandbox))
    else:
        found = log.of_skills(assessor.toolkit, skills)
        show(as_json({"defects": found}) if output == "json" else defect_table(found))


def _retest(
    assessor: "Assessor", id_: str, model: str | None, budget: float | None, *, yes: bool, sandbox: SandboxChoice
) -> None:
    from harness.gauntlet.defects.log import DefectLog
    from harness.gauntlet.defects.model import required_case, trials_for
    from harness.gauntlet.defects.retest import retest

    log = DefectLog(assessor.toolkit.root)
    defect = log.get(id_)
    trials = trials_for(defect, required_case(assessor, defect))

    from harness.console.progress import Progress
    from harness.gauntlet.runner import Means, Runner
    from harness.record.batch import run_to_end

    runner = Runner(assessor, Means(1, model, budget, sandbox), Progress())
    confirm_hosts([required_case(assessor, defect)], yes=yes)
    confirm_spending(runner.budget.most(trials), yes=yes)
    with runner.progress.showing(trials, runner.budget):
        what, exit_code = run_to_end(retest(assessor, log, defect, runner))
    if runner.refusal:
        raise HarnessError(runner.refusal)
    show(one_line(f"{defect.id} was {what}. It is {log.get(id_).status}."))
    raise typer.Exit(exit_code)
