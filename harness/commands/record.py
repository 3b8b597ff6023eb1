"""`harness record`: plans the runs, has them made, and judges what was stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from harness.console.consent import confirm_spending
from harness.console.output import note, show
from harness.console.progress import Progress
from harness.console.text import one_line, plural
from harness.errors import ExitCode, HarnessError
from harness.formats.assessment.text import render
from harness.formats.plan import render_plan
from harness.verify.assessor import Assessor
from harness.verify.planning.plan import Plan, Request, make_plan
from harness.verify.results import Assessment


@dataclass(frozen=True)
class RecordResult:
    assessment: Assessment
    """The verdicts of the selected cases, afterwards."""
    stored: tuple[str, ...] = ()
    not_stored: tuple[str, ...] = ()
    """Cases whose inconclusive runs left the earlier snapshot in place."""
    not_run: tuple[str, ...] = ()
    """Cases with a trial that the money didn't reach to."""
    cost_usd: float = 0.0

    @property
    def exit_code(self) -> ExitCode:
        return self.assessment.exit_code or (ExitCode.UNPROVEN if self.not_stored or self.not_run else ExitCode.OK)


def record(
    assessor: Assessor, request: Request, *, yes: bool, quiet: bool = False, prune: bool = False
) -> RecordResult:
    """With `quiet`, nothing is printed. A refused credential is an error, once all that was paid for is stored."""
    tell = (lambda _: None) if quiet else note
    with assessor.store.locked():
        plan = make_plan(assessor, request)
        if plan.items:
            import_module("harness.record")  # says now if the extra is missing
        if prune:
            _prune(assessor, dry_run=False)
        tell(render_plan(plan, request))
        if not plan.items:
            result, refusal = RecordResult(_assessed(assessor, plan, request.skills)), None
        else:
            from harness.record.command import carry_out

            confirm = None if request.scripted else lambda: confirm_spending(plan.most_usd, yes=yes)
            done = carry_out(assessor, plan, request, Progress(quiet=quiet), confirm)
            for case_id, folder in done.worlds:
                tell(one_line(f"{case_id} left its repository in {folder}. Remove it when you are done."))
            for case_id in done.not_stored:
                tell(one_line(f"{case_id}: the new run was inconclusive, so the earlier snapshot stays."))
            if done.not_run and not done.refusal:
                tell(f"The budget ran out with {plural(len(done.not_run), 'case')} left. Run it again to go on.")
            cost = "" if request.scripted else f" for {'' if done.cost_is_exact else 'at most '}${done.cost_usd:.2f}"
            tell(f"Recorded {plural(len(done.stored), 'case')}{cost}.")
            kept = (tuple(done.stored), tuple(done.not_stored), tuple(done.not_run))
            result, refusal = (
                RecordResult(_assessed(assessor, plan, request.skills), *kept, done.cost_usd),
                done.refusal,
            )
    if plan.cases and not quiet:
        show(render(result.assessment))
    if refusal:
        raise HarnessError(refusal)
    return result


def run(assessor: Assessor, request: Request, *, yes: bool, prune: bool, dry_run: bool) -> ExitCode:
    if dry_run:
        plan = make_plan(assessor, request)
        if prune:
            _prune(assessor, dry_run=True)
        show(render_plan(plan, request))
        show(_readiness(assessor, request))
    elif (result := record(assessor, request, yes=yes, prune=prune)).assessment.cases:
        return result.exit_code
    # With more shards than cases, an empty one is no fault.
    return ExitCode.OK if assessor.cases(request.skills) else ExitCode.UNPROVEN


def _readiness(assessor: Assessor, request: Request) -> str:
    try:
        from harness.record.readiness import readiness
    except HarnessError as error:
        return f"\nThis machine can't record yet: {error}"
    found = readiness(assessor.toolkit, request.sandbox, scripted=request.scripted)
    return "".join(f"\n{name + ':':<12}{one_line(' '.join(state.split()))}" for name, state in found.items())


def _assessed(assessor: Assessor, plan: Plan, skills: Sequence[str]) -> Assessment:
    exempt = () if skills else tuple(sorted(skill.key for skill in assessor.exempt()))
    return Assessment(tuple(map(assessor.assess_case, plan.cases)), exempt=exempt, root=str(assessor.toolkit.root))


def _prune(assessor: Assessor, *, dry_run: bool) -> None:
    if not assessor.toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every snapshot. Check the toolkit's root.")
    for case_id in assessor.orphans(assessor.book.cases(assessor.toolkit.components)):
        if not dry_run:
            assessor.store.remove(case_id)
        note(one_line(f"{'Would remove' if dry_run else 'Removed'} the snapshot of {case_id}"))
