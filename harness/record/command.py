"""Carries out a plan: runs its trials, and stores each one as soon as it has ended."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.console import Progress, note, one_line
from harness.errors import HarnessError
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import ASIDE_SUFFIX, SNAPSHOTS_FOLDER, Store, snapshot_path
from harness.model.batch import Batch, Budget, Stopped, gather, run_to_end
from harness.model.credentials import find_credential
from harness.record.idle import doomed
from harness.record.merge import grouped, joined, to_store, trials_of, with_count, with_tape
from harness.record.models import LiveModel
from harness.record.plan import Item, Plan, Request, trials_set_aside
from harness.record.recorder import Recorder
from harness.record.rig import Job
from harness.record.sandboxes.choice import choose_sandbox, self_test
from harness.record.sandboxes.container import Container
from harness.spec.config import SandboxName
from harness.storage import require_writable
from harness.toolkit.model import Toolkit
from harness.verify.project import Project
from harness.verify.trial import RunResult, assess_run
from harness.world.layout import Layout, scratch_folder

RUN_BYTES = 16 * 2**20
"""What the runtime writes in a run, beyond the copy of its world."""
SNAPSHOT_BYTES = 2**19
_WITHOUT_A_KEY = "Without one, use `harness try` in your own Claude Code, or play scripts with `--scripted`."


def require_room(folder: Path, needed: int, purpose: str, remedy: str) -> None:
    """`folder` need not exist yet. Only a real write shows a quota."""
    folder = next(place for place in (folder, *folder.parents) if place.is_dir())
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            is_full = probe.write(os.urandom(SNAPSHOT_BYTES)) < SNAPSHOT_BYTES
        cause = "No space left on device" if is_full or shutil.disk_usage(folder).free < needed else None
    except OSError as error:
        cause = error.strerror
    if cause:
        problem = f"{folder} lacks the {needed / 2**20:,.1f} MB that {purpose} may need ({cause})"
        raise HarnessError(f"{problem}, so nothing was spent. {remedy}")


def bytes_under(folder: Path) -> int:
    return sum(os.lstat(os.path.join(top, name)).st_size for top, _, names in os.walk(folder) for name in names)


def keep_repository(world: Layout, case_id: str) -> Path:
    """Once the world has been observed, which disarms git's config. Its transcripts go beside it."""
    folder = Path(tempfile.mkdtemp(prefix=f"skill-harness-kept-{case_id.replace('/', '-')[:80]}-"), "repo")
    for kept, place in ((world.repo, folder), (world.config / "projects", folder.with_name("transcripts"))):
        if kept.is_dir() and not kept.is_symlink():
            shutil.move(kept, place)
    return folder


@dataclass
class Tally:
    """How far one case got."""

    item: Item
    trials: list[Recording] = field(default_factory=list)
    """Those that have ended."""
    results: list[tuple[Run, RunResult]] = field(default_factory=list)
    is_stored: bool = False
    is_doomed: bool = False
    """Its idle run showed that a paid one could prove nothing, and is its only trial."""
    set_aside: str | None = None
    """The file of paid trials that couldn't replace the snapshot."""
    written: dict[str, Sequence[Run]] = field(default_factory=dict)
    """The case's newly stored trials, by model. The tallies of one case share it."""

    @property
    def conclusive(self) -> int:
        return grouped(self.results).counting

    @property
    def outages(self) -> int:
        return len(grouped(self.results).outages)


@dataclass
class Recorded:
    """Filled in as the work goes on, so that it is right even if the work is interrupted."""

    tallies: list[Tally] = field(default_factory=list)
    cost_usd: float = 0.0
    cost_is_exact: bool = True
    refusal: str | None = None
    worlds: list[tuple[str, Path]] = field(default_factory=list)
    """The repository that each run left, by its case, under `--keep-world`."""


def carry_out(
    project: Project, plan: Plan, request: Request, progress: Progress, confirm: Callable[[], None], done: Recorded
) -> None:
    """`confirm` is called once all is known to be in order, and before anything is spent."""
    budget = Budget(plan.run_budget, request.budget)
    if plan.paid_runs:
        budget.require_one_run()
    live = LiveModel(find_credential(_WITHOUT_A_KEY)) if plan.paid_runs else None

    def job_of(item: Item) -> Job:
        def keep(world: Layout) -> None:
            done.worlds.append((item.case.id, keep_repository(world, item.case.id)))

        turns = live if live and item.source == "model" else item.case.spec.script
        model = item.chosen_model or item.case.overruling(item.model)
        is_brief = item.source == "model" and project.only_tests_the_choice(item.case)
        return Job(item.case, turns, model, keep if request.keep_world else None, ends_at_choice=is_brief)

    jobs = list(map(job_of, plan.items))
    with Recorder(project, sandbox=request.sandbox, jobs=request.jobs) as recorder:
        for job in jobs:
            require_writable(project.toolkit.root, snapshot_path(job.case.id))
        worlds = {recorder.prepare(job).layout.root for job in jobs}
        if live:
            _require_room(project, plan, worlds, min(request.jobs, plan.runs))
        paid = [job for job in jobs if job.source == "model"]
        idle = run_to_end(doomed(recorder, paid, request.jobs)) if paid else {}
        for case_id, recording in sorted(idle.items()):
            note(
                one_line(f"{case_id} won't be paid for, as in a free idle run {recording.runs[0].outcome.problems[0]}.")
            )
        if any(job.case.id not in idle for job in paid):
            confirm()
        written: dict[str, dict[str, Sequence[Run]]] = {item.case.id: {} for item in plan.items}
        done.tallies = [Tally(item, written=written[item.case.id]) for item in plan.items]
        # A paid run isn't made ready ahead, as the one before it may use up the money or be refused.
        batch = Batch(request.jobs + (not live), progress, budget)
        for tally, job in zip(done.tallies, jobs, strict=True):
            if job.case.id in idle:
                tally.item, tally.is_doomed = replace(tally.item, trials=1), True
                store_trial(project, tally, idle[job.case.id])
        work = [(tally, job) for tally, job in zip(done.tallies, jobs, strict=True) if not tally.is_doomed]
        try:
            with progress.showing(sum(tally.item.trials for tally, _ in work), budget if live else None):
                run_to_end(gather(_trials(batch, recorder, work)))
        finally:
            done.cost_usd, done.cost_is_exact = budget.spent, budget.is_exact
    done.refusal = live.refusal if live else None


def _require_room(project: Project, plan: Plan, worlds: set[Path], at_once: int) -> None:
    snapshots = project.toolkit.root / SNAPSHOTS_FOLDER
    require_room(snapshots, SNAPSHOT_BYTES * (plan.runs + 1), "the snapshots", "Free some space.")
    needed = (max(map(bytes_under, worlds)) + RUN_BYTES) * (at_once + 1)  # the last is still being removed
    require_room(min(worlds).parent.parent, needed, "the runs", "Free some space, or set TMPDIR to another folder.")


def _trials(batch: Batch, recorder: Recorder, work: Iterable[tuple[Tally, Job]]) -> Iterator[Coroutine[Any, Any, None]]:
    """A prompt is cached only once it has been answered, and each run that sent it sooner would pay to cache it too.
    So a case's further trials wait for the first reply of its first, and that for the first reply of its model."""
    by_model: dict[str, asyncio.Event] = {}
    for tally, job in work:
        after, first = by_model.get(tally.item.model), asyncio.Event()
        by_model.setdefault(tally.item.model, first)
        for index in range(tally.item.trials):
            answered = asyncio.Event() if index else first
            yield _trial(batch, recorder, tally, replace(job, answered=answered), index, first if index else after)


async def _trial(
    batch: Batch, recorder: Recorder, tally: Tally, job: Job, index: int, after: asyncio.Event | None
) -> None:
    project, item = recorder.project, tally.item
    is_among_others = item.model and (item.others or len(project.models.named(item.case)) > 1)
    which = [item.model] if is_among_others else []
    which += [f"trial {index + 1}"] * (item.trials > 1)
    label = f"{item.case.id} ({', '.join(which)})" if which else item.case.id
    live = job.turns if isinstance(job.turns, LiveModel) else None
    with suppress(Stopped):
        async with batch.slot(label, paid=live is not None, after=after if live else None) as slot:
            recording = await recorder.run(job, slot.cap)
            batch.refusal = live.refusal if live else batch.refusal
            run = recording.runs[0]
            slot.cost, slot.details = run.tape.cost_usd, run.tape.errors
            slot.summary = store_trial(project, tally, recording).summary
    job.answered.set()


def store_trial(project: Project, tally: Tally, recording: Recording) -> RunResult:
    """Judges a new trial, and stores it if it is worth that."""
    item = tally.item
    run = with_tape(recording.runs[0], model=item.chosen_model or "", asked_model=item.model)
    tally.trials.append(replace(recording, runs=(run,)))
    (run,) = trials_of(tally.trials[-1])
    tally.results.append((run, result := assess_run(project, item.case, run)))
    if item.others and tally.outages == len(tally.trials):
        return result  # a model that never answered, as with a misspelt name, gets no place beside the others
    if merged := to_store(project, item.case, item.standing, grouped(tally.results), tally.trials, item.trials):
        tally.written[item.model] = merged.runs
        every = [each for runs in {**item.others, **tally.written}.values() for each in runs]
        _write(project.store, joined([merged], every, project.store.noise))
        tally.is_stored = True
    if item.source == "model" and not tally.is_doomed and len(tally.trials) > tally.outages:
        _set_aside(project, tally)
    return result


def _set_aside(project: Project, tally: Tally) -> None:
    """Keeps a model's trials beside the snapshot until they are stored, since an edit may yet settle them."""
    item, earlier = tally.item, trials_set_aside(project, tally.item.case)
    stored = {(run.tape.date, run.outcome) for run in tally.written.get(item.model, ())}
    own = [run for run in grouped(tally.results).doubtful if (run.tape.date, run.outcome) not in stored]
    runs = with_count(own, item.standing.counting + item.trials)
    runs += (run for run in (earlier.runs if earlier else ()) if run.tape.asked_model != item.model)
    if runs:
        aside = replace(joined(tally.trials, runs), case=item.case.spec.name + ASIDE_SUFFIX)
        _write(project.store, aside)
        tally.set_aside = snapshot_path(aside.id)
    else:
        project.store.remove(item.case.id + ASIDE_SUFFIX)


def _write(store: Store, recording: Recording) -> None:
    """What was paid for and can't be stored in the toolkit is put elsewhere."""
    try:
        store.write(recording)
    except HarnessError as error:
        if recording.source != "model":
            raise
        Store(folder := Path(tempfile.mkdtemp(prefix="rescued-snapshots-"))).write(recording)
        advice = f"The new trials are in {folder / SNAPSHOTS_FOLDER}. Copy that folder into the toolkit"
        raise HarnessError(f"{error} {advice}, and they needn't be paid for again.") from error


def readiness(toolkit: Toolkit, choice: SandboxName, *, scripted: bool) -> dict[str, str]:
    """It builds no image, and sends nothing to a model."""
    sandbox, gh = _sandbox_and_gh(toolkit, choice)
    return {"Sandbox": sandbox, "Credential": "not needed for scripts" if scripted else _credential(), "gh": gh}


def _credential() -> str:
    try:
        return find_credential(_WITHOUT_A_KEY).source
    except HarnessError as error:
        return str(error)


def _sandbox_and_gh(toolkit: Toolkit, choice: SandboxName) -> tuple[str, str]:
    settings, unknown = toolkit.config.record, "unknown until the sandbox has started"
    try:
        with scratch_folder() as scratch:
            sandbox = choose_sandbox(choice, toolkit.root, settings, scratch)
            title, remedy = sandbox.name, "Install the GitHub CLI."
            if isinstance(sandbox, Container):
                title = f"a container of {sandbox.engine.name}, on {settings.image}"
                remedy = "Add the GitHub CLI to the base that `record.image` names."
                if not sandbox.images.is_built():
                    return f"{title}. The first recording builds its image, and tests it", unknown
            try:
                gh = self_test(sandbox, scratch)
            finally:
                sandbox.close()
    except HarnessError as error:
        return f"missing: {error}", unknown
    state = "which passed its self-test" if sandbox.isolates else "so a skill has all of your own access"
    return f"{title}, {state}", gh or f"missing, and only a case with `github` needs it. {remedy}"
