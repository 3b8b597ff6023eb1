"""`harness try`: takes a person through attended runs, and stores each as it ends."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

import msgspec
import typer

from harness.console import confirm_hosts, note, one_line, plural, show
from harness.errors import ExitCode, HarnessError, did_you_mean
from harness.evidence.normalise import normalise
from harness.evidence.snapshot import Recording
from harness.evidence.store import snapshot_path
from harness.formats import assessment
from harness.formats.trying import briefing, deeds
from harness.model.batch import run_to_end
from harness.onboarding.first_case import offer_case
from harness.onboarding.guess import suggest_fixture
from harness.onboarding.writing import listed_cases
from harness.record.attending import AttendedRecorder
from harness.record.command import Tally, store_trial
from harness.record.plan import Item, Request, make_plan
from harness.record.runtimes.attended.departures import with_departures
from harness.spec.config import SandboxName
from harness.spec.editing import end_exemptions
from harness.storage import require_writable
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.loading import loading_of
from harness.toolkit.model import select_one
from harness.verify.assess import assess_case
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.results import Assessment


def try_cases(root: Path, skill: str | None, name: str | None, claude: Path, sandbox: SandboxName) -> ExitCode:
    tried: list[Case] = []
    is_whole = True
    with Project(load_toolkit(root)).store.locked():
        for key, case_name in [(skill, name)] if skill else _offered(root):
            project = Project(load_toolkit(root))  # anew, as a trial or the person may have changed it
            item = _chosen(project, key, case_name)
            is_whole &= _try(project, item, claude, sandbox)
            tried.append(item.case)
            if not skill:
                note(_verdict_of(Project(load_toolkit(root)), item.case))
    project = Project(load_toolkit(root))
    ids = {case.id for case in tried}
    cases = project.cases([tried[0].component.key] if skill else None)
    result = Assessment(tuple(assess_case(project, c) for c in cases if c.id in ids or not skill), root=str(root))
    show("\n" + assessment.text(result))
    return result.exit_code or (ExitCode.OK if is_whole else ExitCode.UNPROVEN)


def _verdict_of(project: Project, tried: Case) -> str:
    cases = (case for case in project.cases([tried.component.key]) if case.id == tried.id)
    return "\n".join(line for case in cases for line in assessment.case_lines(assess_case(project, case)))


def _chosen(project: Project, skill: str, name: str | None) -> Item:
    component = select_one(project.toolkit, skill)
    names = [case.spec.name for case in project.book.cases([component])]
    if not names:
        raise HarnessError(f"`{skill}` needs a case first. Run: harness new case {component.key}")
    if name and name not in names:
        raise HarnessError(f"`{skill}` has no case `{name}`.{did_you_mean(name, names)} It has {', '.join(names)}.")
    for everything in (False, True):
        plan = make_plan(project, Request(skills=[component.key], everything=everything))
        items = {item.case.spec.name: item for item in plan.items}
        if found := next((items[each] for each in ([name] if name else names) if each in items), None):
            return found
    raise HarnessError("\n".join(f"{case.id}: {why}" for case, why in plan.protected))


def _offered(root: Path) -> Iterator[tuple[str, str]]:
    """Gives the skill and case of each due trial that the person wants."""
    plan = make_plan(Project(load_toolkit(root)), Request())
    due = [item.case.id for item in plan.items if not item.case.is_hook for _ in range(item.trials)]
    for case, why in plan.protected:
        note(one_line(f"Skipping {case.id}: {why}."))
    if hooks := [item.case for item in plan.items if item.case.is_hook]:
        note(f"Skipping {plural(len(hooks), 'hook case')}, which `harness record` runs with no model and no key.")
    note(
        f"{plural(len(due), 'trial')} to go. Stop when you like: the same command goes on from there."
        if due
        else "Nothing is missing or stale."
    )
    for number, case_id in enumerate(due, 1):
        items = make_plan(Project(load_toolkit(root)), Request(skills=[dirname(case_id)])).items
        if item := next((item for item in items if item.case.id == case_id), None):
            question = one_line(f"[{number}/{len(due)}] {case_id} ({item.why}). Try it, skip it or quit? [t/s/q]")
            answer = typer.prompt(f"\n{question}", "t", show_default=False, err=True).strip().lower()[:1]
            if answer == "q":
                return
            if answer in ("t", "y"):
                yield item.case.component.key, item.case.spec.name


def _try(project: Project, item: Item, claude: Path, sandbox: SandboxName) -> bool:
    """Tells whether the trial was stored."""
    case, root = item.case, project.toolkit.root
    is_first = not listed_cases(project, case.component) and not (
        item.standing.violating or item.standing.old_violations
    )
    if is_first and case.component.key not in project.toolkit.config.fixtures:
        name = suggest_fixture(case.component) or case.spec.fixture
        spec = msgspec.structs.replace(case.spec, fixture=name).over(project.book.fixture(name).surroundings)
        case = replace(case, spec=spec, fixture=project.book.fixture(name)) if name != case.spec.fixture else case
    require_writable(root, snapshot_path(case.id))
    confirm_hosts([case], yes=False)
    with AttendedRecorder(project, claude, sandbox) as recorder:
        case = _with_prompt(project, recorder, case, claude, is_first=is_first)
        is_listed = len(project.models.named(case)) > 1
        recording = run_to_end(recorder.attend(case, item.model if is_listed else item.chosen_model))
        stamped = project.fingerprints.stamped(case, with_departures(recording, case.spec), recorder.started)
        is_stored = _store(project, item, stamped)
    note("\n" + deeds(stamped.runs[0], normalise(stamped.runs[0], project.store.noise)))
    if is_first and not recording.runs[0].outcome.problems:
        is_unedited = not changed_inputs(Project(load_toolkit(root)), case, stamped)
        if offer_case(project, case, recording.runs[0]) and is_unedited:
            is_stored = _store_for_its_case(Project(load_toolkit(root)), case, recording, recorder.started)
    for name in end_exemptions(root, {case.component.key} if is_stored else ()):
        note(one_line(f"Took {case.component.key} off the exemptions in {name}."))
    if not is_stored:
        note("The trial was inconclusive, so it wasn't stored over the earlier snapshot.")
    return is_stored


def _with_prompt(project: Project, recorder: AttendedRecorder, case: Case, claude: Path, *, is_first: bool) -> Case:
    """Says what is about to happen, and waits. With no case yet, the person chooses the prompt."""
    loading, ours = loading_of(project.toolkit, case.component), recorder.sandbox
    name, is_loose = ours.name if ours.isolates else None, bool(loading.loose and not loading.loose_in_project)
    note(briefing(case, claude, name, recorder.left_outside(case), is_loose=is_loose))
    usual = case.spec.prompt or loading.default_prompt(case.component)
    if not is_first:
        typer.prompt(one_line(f"The prompt is `{usual}`. Press Enter to start"), "", show_default=False, err=True)
        return case
    typed = typer.prompt(
        one_line(f"Press Enter to start with `{usual}`, or type what to ask of it"), "", show_default=False, err=True
    ).strip()
    prompt = typed if typed.startswith("/") else f"{usual} {typed}"
    return replace(case, spec=msgspec.structs.replace(case.spec, prompt=prompt)) if typed else case


def _store(project: Project, item: Item, recording: Recording) -> bool:
    store_trial(project, tally := Tally(item), recording)
    return tally.is_stored


def _store_for_its_case(project: Project, tried: Case, recording: Recording, started: float) -> bool:
    """The case was written from this trial, so the trial is one of it. It replaces itself, as it was first stored."""
    (case,) = project.book.cases([tried.component])
    as_tried = msgspec.structs.replace(tried.spec, replies=case.spec.replies, promises=case.spec.promises)
    # With further stand-ins it is another world, and the trial is stale.
    stamped = project.fingerprints.stamped(case if case.spec == as_tried else tried, recording, started)
    return _store(project, Item(case, "missing", 1, _chosen(project, case.component.key, None).model), stamped)
