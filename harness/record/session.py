"""Records a toolkit: plans the runs, has them made, and judges what was stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from posixpath import dirname
from typing import TYPE_CHECKING

from harness.console import Progress, confirm_hosts, confirm_spending, one_line, plural
from harness.errors import ExitCode
from harness.evidence.snapshot import Recording
from harness.evidence.store import ASIDE_SUFFIX, Store, snapshot_path
from harness.record import require_recording
from harness.record.plan import Plan, Request, make_plan, selected, settled_since, worth_replaying
from harness.spec.editing import end_exemptions
from harness.storage import require_writable
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess_case
from harness.verify.project import Project
from harness.verify.results import Assessment, Stray

if TYPE_CHECKING:
    from harness.record.command import Recorded, Tally


@dataclass(frozen=True, kw_only=True)
class RecordResult:
    assessment: Assessment
    """The verdicts of the selected cases, afterwards."""
    stored: tuple[str, ...] = ()
    not_stored: tuple[str, ...] = ()
    """Cases whose inconclusive runs left the earlier snapshot in place."""
    not_run: tuple[str, ...] = ()
    """Cases with a trial that the money didn't reach to, or that has to be run again."""
    cost_usd: float = 0.0
    refreshed: tuple[str, ...] = ()
    """The stored cases that a free replay of their tape brought up to date."""
    refusal: str | None = None
    """Why the provider stopped the runs, such as a refused credential. All that was paid for is stored."""

    @property
    def exit_code(self) -> ExitCode:
        return self.assessment.exit_code or (ExitCode.UNPROVEN if self.not_stored or self.not_run else ExitCode.OK)


def record_due(
    project: Project,
    request: Request,
    progress: Progress,
    *,
    yes: bool,
    tell: Callable[[str], None],
    show_plan: Callable[[Plan], None],
) -> RecordResult:
    """Records what is due, and judges what was stored. `tell` gets each line of news."""
    with project.store.locked():
        plan = plan_after_refresh(project, request, progress, project.store)
        if plan.items:
            require_recording()
        show_plan(plan)
        try:
            done = _carry_out(project, plan, request, progress, yes=yes, tell=tell) if plan.items else None
        finally:
            recorded = {dirname(case_id) for case_id in project.store.ids()}
            for name in end_exemptions(project.toolkit.root, recorded):
                tell(one_line(f"Took what is recorded off the exemptions in {name}. Commit it with the snapshots."))
        tallies = done.tallies if done else []
        return RecordResult(
            assessment=_assessed(
                Project(load_toolkit(project.toolkit.root)) if done or plan.refreshed else project, plan, request
            ),
            stored=tuple(dict.fromkeys((*plan.refreshed, *(t.item.case.id for t in tallies if t.is_stored)))),
            not_stored=tuple(dict.fromkeys(t.item.case.id for t in tallies if t.trials and not t.is_stored)),
            not_run=tuple(dict.fromkeys(t.item.case.id for t in tallies if _is_short(t))),
            cost_usd=done.cost_usd if done else 0.0,
            refreshed=plan.refreshed,
            refusal=done.refusal if done else None,
        )


def plan_after_refresh(project: Project, request: Request, progress: Progress, store: Store) -> Plan:
    """What can be had for free is written to `store`, which in a dry run isn't the toolkit's."""
    refreshed: dict[str, Store] = {}

    def keep(recording: Recording) -> None:
        if store is project.store:
            require_writable(project.toolkit.root, snapshot_path(recording.id))
        store.write(recording)
        refreshed[recording.id] = store

    for recording in settled_since(project, request):
        keep(recording)
        store.remove(recording.id + ASIDE_SUFFIX)
    if cases := [case for case in worth_replaying(project, request) if case.id not in refreshed]:
        require_recording()
        from harness.record.replay import refresh

        refresh(project, cases, request, progress, keep)
    return make_plan(project, request, refreshed)


def _carry_out(
    project: Project, plan: Plan, request: Request, progress: Progress, *, yes: bool, tell: Callable[[str], None]
) -> "Recorded":
    from harness.record.command import Recorded, carry_out

    confirm_hosts((item.case for item in plan.items), yes=yes)
    done = Recorded()
    try:
        carry_out(project, plan, request, progress, lambda: confirm_spending(plan.most_usd, yes=yes), done)
        if (left := len({t.item.case.id for t in done.tallies if len(t.trials) < t.item.trials})) and not done.refusal:
            needed = f"as a run starts only on its whole ${plan.run_budget:.2f}"
            tell(f"The budget ran out with {plural(left, 'case')} left, {needed}. Run it again to go on.")
    finally:
        for line in _what_was_kept(done, is_paid=bool(plan.paid_runs), forget=request.forget) if done.tallies else ():
            tell(one_line(line))
    return done


def _what_was_kept(done: "Recorded", *, is_paid: bool, forget: bool) -> Iterator[str]:
    for case_id, folder in done.worlds:
        yield f"{case_id} left its repository in {folder}. Remove it when you are done."
    for tally in done.tallies:
        case_id, due = tally.item.case.id, tally.item.trials
        if tally.trials and not tally.is_stored:
            aside = f" The new one is kept in {tally.set_aside}." if tally.set_aside else ""
            yield f"{case_id}: the new run was inconclusive, so the earlier snapshot stays.{aside}"
        elif 0 < tally.conclusive < due:
            again = "With --all in place of --forget, the" if forget else "The"
            yield f"{case_id}: kept {tally.conclusive} of {due} new trials. {again} same command runs only the rest."
    cost = f" for {'' if done.cost_is_exact else 'at most '}${done.cost_usd:.2f}" if is_paid else ""
    yield f"Recorded {plural(len({t.item.case.id for t in done.tallies if t.is_stored}), 'case')}{cost}."


def _is_short(tally: "Tally") -> bool:
    return len(tally.trials) < tally.item.trials or 0 < tally.conclusive < tally.item.trials


def _assessed(project: Project, plan: Plan, request: Request) -> Assessment:
    """`project` has the toolkit as it is after the runs, so an edit in the meantime shows."""
    cases = tuple(assess_case(project, case) for case in selected(project, request) if not case.is_control)
    planned = {case.component.key for case in plan.cases}
    remaining = project.book.cases([each for each in project.book.select(None) if each.key in planned])
    gone = {case.id for case in plan.cases} - {case.id for case in remaining}
    strays = tuple(Stray(snapshot_path(case_id), "its skill or case went during the run") for case_id in sorted(gone))
    strays += project.stray_case_files(case.component for case in plan.cases)
    exempt = () if request.skills else tuple(sorted(skill.key for skill in project.exempt()))
    return Assessment(cases, strays=strays, exempt=exempt, root=str(project.toolkit.root))
