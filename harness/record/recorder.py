"""Runs one case once. Every command that runs a skill goes through here."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Self

import msgspec

from harness.console import Progress
from harness.errors import HarnessError
from harness.evidence import canary
from harness.evidence.snapshot import Recording
from harness.masking.masker import Masker, spellings
from harness.model.batch import Batch, gather, run_to_end
from harness.record.blueprint import Blueprint, Blueprints
from harness.record.models import LiveModel
from harness.record.observers.area import Area
from harness.record.plan import NEEDS_A_SANDBOX
from harness.record.rig import Job, Rig
from harness.record.runtimes import RuntimeFactory, Turn
from harness.record.runtimes.launcher import bundled_runtime, require_shimmable
from harness.record.sandboxes.bubblewrap import homes
from harness.record.sandboxes.choice import choose_sandbox, self_test
from harness.spec.config import SandboxName
from harness.standins.github import mirror
from harness.standins.server import listening
from harness.toolkit.casebook import Case, held_by
from harness.verify.project import Project
from harness.world.layout import IN_SANDBOX, Layout, remove_tree, scratch_folder

_SHORTEST_SECRET = 8
_AMPLE_BYTES = 2**30
MAX_KEPT_BYTES = 30_000_000


class Recorder:
    """A context manager, which removes all that the runs left when it ends."""

    def __init__(
        self, project: Project, *, sandbox: SandboxName = "auto", runtime: RuntimeFactory | None = None, jobs: int = 0
    ) -> None:
        """With `jobs`, only that many runs play at once. A further one has its world and sandbox ready meanwhile, and
        plays while the last is observed."""
        self.project, self._places = project, asyncio.Semaphore(jobs) if jobs else None
        self._toolkit = project.toolkit
        self._choice, self._runtime = sandbox, runtime

    def __enter__(self) -> Self:
        bundled_runtime()
        require_shimmable(self._toolkit)
        self.started = time.time()
        self._background = ThreadPoolExecutor(1)
        self._background.submit(Masker().learn, "This loads its patterns while the sandbox is tested.")
        with ExitStack() as cleanup:
            self._scratch = cleanup.enter_context(scratch_folder())
            settings = self._toolkit.config.record
            self._sandbox = choose_sandbox(self._choice, self._toolkit.root, settings, self._scratch)
            cleanup.callback(self._sandbox.close)
            self._has_gh = self_test(self._sandbox, self._scratch) is not None
            self._cleanup = cleanup.pop_all()
        self._blueprints = Blueprints(self._toolkit, self.project.graph, self._scratch, self._sandbox)
        return self

    def __exit__(self, *_: object) -> None:
        self._background.shutdown()
        self._cleanup.close()

    @contextmanager
    def apart(self, project: Project) -> Iterator["Recorder"]:
        """A recorder for a world that is needed once, and removed afterwards. It shares this one's sandbox, unless it
        is for another toolkit, whose settings may ask for another."""
        if project is not self.project:
            with Recorder(project, sandbox=self._choice, runtime=self._runtime) as other:
                yield other
            return
        other, folder = copy(self), Path(tempfile.mkdtemp(prefix="apart-", dir=self._scratch))
        other._blueprints = Blueprints(self._toolkit, project.graph, folder, self._sandbox)
        try:
            yield other
        finally:
            self._background.submit(remove_tree, folder)

    def prepare(self, job: Job) -> Blueprint:
        """Builds the job's world, so that a fault in a fixture shows before anything is spent. It also takes the
        digests, so that an edit during the recording makes the snapshot stale."""
        if job.case.is_hook and not self._sandbox.isolates:
            raise HarnessError(f"{job.case.id}: {NEEDS_A_SANDBOX}. Leave out --sandbox none, or choose other skills.")
        if job.case.spec.github and not self._has_gh and "gh" not in job.case.spec.hide:
            raise HarnessError(f"{job.case.id}: {mirror.NEEDS_GH}")
        self.project.fingerprints.always(job.case, job.source)
        return self._blueprints.of(job.case, own_model=job.chosen_model is None)

    async def run(self, job: Job, budget: float | None = None) -> Recording:
        """A recording of one trial, which isn't stored."""
        blueprint = self.prepare(job)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._scratch))
        turn = early = Turn(self._places)
        try:
            if self._is_short_of_room():  # so it has its world only during its turn
                await turn.comes
                early = Turn()
            world = await asyncio.to_thread(blueprint.copy_to, folder)
            masker = self._masker(world, job)
            rig = Rig(self.project, job, self._sandbox, blueprint, world, masker)
            with listening(folder) as (listener, address):
                recording = await rig.run(self._runtime or _unattended(), budget, listener, address, early)
            masker.warn(f"the recording of {job.case.id}")
            return self.project.fingerprints.stamped(job.case, recording, self.started)
        finally:
            await self._discard(folder)
            turn.end()

    async def play(self, batch: Batch, job: Job) -> Recording:
        """Runs a script or a tape in its turn."""
        async with batch.slot(job.label or job.case.id) as slot:
            recording = await self.run(job)
            slot.summary = "; ".join(recording.runs[0].outcome.problems) or "played"
        return recording

    async def _discard(self, folder: Path) -> None:
        """The next run needn't wait for this, unless it or the snapshot may need the room."""
        removal = self._background.submit(remove_tree, folder)
        if self._is_short_of_room():
            await asyncio.wrap_future(removal)

    def _is_short_of_room(self) -> bool:
        return shutil.disk_usage(self._scratch).free < _AMPLE_BYTES

    def _masker(self, world: Layout, job: Job) -> Masker:
        reversible = {canary.CANARY: canary.PLACEHOLDER, canary.BODY: "${CANARY_BODY}"}
        one_way = {str(self._scratch): "${SCRATCH}"}
        for number, home in enumerate(sorted(homes())):
            reversible |= spellings(home, f"${{HOST_HOME{number or ''}}}")
        if not self._sandbox.isolates:  # or the run can't see the checkout, and its path in a text is chance
            one_way |= spellings(self._toolkit.root, "${CHECKOUT}")
            reversible |= {str(world.root): str(IN_SANDBOX.root), str(world.tmp): str(IN_SANDBOX.tmp)}
        if isinstance(job.turns, LiveModel):
            one_way |= {key: "[credential]" for key in job.turns.credential.secrets if len(key) >= _SHORTEST_SECRET}
        return Masker(reversible, one_way, partial(self._is_invented, job.case))

    def _is_invented(self, case: Case, secret: str) -> bool:
        """Whether the canary, the fixture or the case has it. A script stands for the model, so it doesn't count."""
        spec = msgspec.structs.replace(case.spec, script=(), proofs=())
        given = [spec, case.fixture.steps, self.project.promises(case)]
        return (
            canary.holds_canary(secret)
            or secret in canary.CANARY
            or msgspec.json.encode(secret)[1:-1] in msgspec.json.encode(given)
            or held_by(self._toolkit.shipping.fixture(case.fixture).files)(secret)
        )


def _unattended() -> RuntimeFactory:
    # The Agent SDK takes half a second and 45 MB to load, which `try` and a dry run are spared.
    from harness.record.runtimes.session import Session

    return Session


def run_scripts(
    project: Project, work: Sequence[Job], *, jobs: int, sandbox: SandboxName, progress: Progress | None = None
) -> list[Recording]:
    """Plays scripts or tapes, which is free, and stores nothing. The recordings are in the order of the jobs."""
    batch = Batch(jobs + 1, progress)
    with Recorder(project, sandbox=sandbox, jobs=jobs) as recorder, batch.progress.showing(len(work)):
        return run_to_end(gather(recorder.play(batch, job) for job in work))


def files_of(world: Layout) -> dict[str, bytes | None]:
    """The repository as a run left it. None is for what isn't a plain file, or is past the limit."""
    area = Area(world.repo, world.repo, without={".git"})
    files: dict[str, bytes | None] = {}
    room = MAX_KEPT_BYTES
    for path, stamp in sorted(area.now.items(), key=lambda item: item[1].size):
        if not stamp.is_folder:
            room -= stamp.size
            name = path.encode("utf-8", "replace").decode()
            files[name] = area.read(path) if stamp.is_file and room >= 0 and name == path else None
    return files
