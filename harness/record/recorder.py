"""Runs one case once. Every command that runs a skill goes through here."""

import asyncio
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.evidence import canary
from harness.evidence.snapshot import Recording, Run, Source, UserTurn
from harness.evidence.views import with_views
from harness.record.checks import Checks
from harness.record.conclusion import loaded_components, outcome_of, tape_of
from harness.record.control import Control
from harness.record.gateway import Gateway
from harness.record.models import Model
from harness.record.models.credentials import Credential
from harness.record.models.live import LiveModel
from harness.record.models.player import Player
from harness.record.observers.areas import Areas
from harness.record.observers.opens import Opens
from harness.record.observers.summary import observe
from harness.record.observers.trace import Trace
from harness.record.observers.tracker import Tracker
from harness.record.outside.gaps import Gaps
from harness.record.outside.github import wiring
from harness.record.outside.github.service import GitHub
from harness.record.outside.mcp import paths_of, servers_of
from harness.record.outside.played_user import BUDGET_SHARE, PlayedUser
from harness.record.outside.stand_ins import StandIns
from harness.record.outside.user import User
from harness.record.outside.web.stand_in import proxy_variables
from harness.record.runtimes.launcher import bundled_runtime, require_shimmable, write_launcher
from harness.record.runtimes.requests import Requests
from harness.record.runtimes.runtime import Runtime, Start
from harness.record.runtimes.session import Session
from harness.record.runtimes.transcript import Transcript
from harness.record.runtimes.wire import lists_skill
from harness.record.sandboxes.bubblewrap import homes
from harness.record.sandboxes.choice import choose_sandbox
from harness.record.sandboxes.self_test import self_test
from harness.record.scratch import scratch_folder
from harness.record.scrub import Scrubber, spellings
from harness.record.server import listening, serving
from harness.record.world.blueprint import Blueprint, Blueprints
from harness.record.world.layout import IN_SANDBOX, Layout, remove_tree
from harness.spec.sandbox_choice import SandboxChoice
from harness.spec.script import Script
from harness.toolkit.casebook import Case
from harness.toolkit.default_model import default_model
from harness.verify.assessor import Assessor
from harness.verify.planning.plan import NEEDS_A_SANDBOX

_SHORTEST_SECRET = 8
_AMPLE_BYTES = 2**30


@dataclass(frozen=True)
class Job:
    """One trial of a case."""

    case: Case
    turns: LiveModel | Script
    model: str | None = None
    """Beats the model that the case or the skill names."""
    inspect: Callable[[Layout], None] | None = None
    """Called with the world once it has been observed, before it is removed. Its files are untrusted."""
    date: str | None = None
    """That of the trial whose tape is played. Git's clock stands at a run's date, so its commits get the same ids."""
    requests: tuple[str, ...] = ()
    """The digests of that trial's requests, if the replay is to end at the first that differs."""
    credential: Credential | None = None
    """Says which cloud a replay's requests are written for. Nothing is sent there."""
    user_turns: tuple[UserTurn, ...] = ()
    """What the played user said in that trial."""

    @property
    def source(self) -> Source:
        return "runtime" if self.case.is_hook else "model" if isinstance(self.turns, LiveModel) else "script"

    @property
    def variables(self) -> dict[str, str]:
        """What tells the runtime which cloud it writes its requests for."""
        credential = self.turns.credential if isinstance(self.turns, LiveModel) else self.credential
        return credential.cloud.runtime_variables if credential and credential.cloud else {}

    @property
    def chosen_model(self) -> str | None:
        return self.model or self.case.spec.model


class Recorder:
    """A context manager, which removes all that the runs left when it ends."""

    def __init__(self, assessor: Assessor, *, sandbox: SandboxChoice = True) -> None:
        self.assessor = assessor
        self._toolkit = assessor.toolkit
        self._choice = sandbox

    def __enter__(self) -> Self:
        bundled_runtime()
        require_shimmable(self._toolkit)
        self.started = time.time()
        with ExitStack() as cleanup:
            self._scratch = cleanup.enter_context(scratch_folder())
            settings = self._toolkit.config.record
            self._sandbox = choose_sandbox(self._choice, self._toolkit.root, settings, self._scratch)
            cleanup.callback(self._sandbox.close)
            self._has_gh = self_test(self._sandbox, self._scratch) is not None
            self._cleanup = cleanup.pop_all()
        self._blueprints = Blueprints(self._toolkit, self.assessor.graph, self._scratch, self._sandbox)
        self._remover = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *_: object) -> None:
        self._remover.shutdown()
        self._cleanup.close()

    def prepare(self, job: Job) -> Blueprint:
        """Builds the job's world, so that a fault in a fixture shows before anything is spent. It also takes the
        digests, so that an edit during the recording makes the snapshot stale."""
        if job.case.is_hook and not self._sandbox.isolates:
            raise HarnessError(f"{job.case.id}: {NEEDS_A_SANDBOX}. Leave out --no-sandbox, or choose other skills.")
        if job.case.spec.github and not self._has_gh and "gh" not in job.case.spec.hide:
            raise HarnessError(f"{job.case.id}: {wiring.NEEDS_GH}")
        self.assessor.fingerprints.always(job.case, job.source)
        return self._blueprints.of(job.case, own_model=job.chosen_model is None)

    async def run(self, job: Job, budget: float | None = None) -> Recording:
        """A recording of one trial, which isn't stored."""
        blueprint = self.prepare(job)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._scratch))
        try:
            world = await asyncio.to_thread(blueprint.copy_to, folder)
            with listening(folder) as (listener, address):
                return await self._run_in(world, blueprint, job, budget, listener, address)
        finally:
            await self._discard(folder)

    async def _discard(self, folder: Path) -> None:
        """The next run needn't wait for this, unless it or the snapshot may need the room."""
        removal = self._remover.submit(remove_tree, folder)
        if shutil.disk_usage(self._scratch).free < _AMPLE_BYTES:
            await asyncio.wrap_future(removal)

    async def _run_in(
        self,
        world: Layout,
        blueprint: Blueprint,
        job: Job,
        budget: float | None,
        listener: socket.socket,
        address: Path,
    ) -> Recording:
        case, programs, loading = job.case, self.assessor.programs, blueprint.installation.loading
        enter = partial(self._sandbox.enter, runtime=bundled_runtime(), gateway=address, hidden=case.spec.hide)
        entrance = await asyncio.to_thread(enter, world)
        subject, seen = case.component, entrance.seen
        date = job.date or datetime.now(UTC).isoformat(timespec="seconds")
        variables = job.variables | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        variables |= wiring.variables(seen) if case.spec.github else {}
        isolated, servers = self._sandbox.isolates, servers_of(case, self._toolkit, self.assessor.graph)
        variables |= proxy_variables(case.spec, world, seen) if isolated or case.spec.web or case.spec.network else {}
        share = budget * BUDGET_SHARE if budget and case.spec.user else None
        source = job.turns if isinstance(job.turns, LiveModel) else job.user_turns
        played = PlayedUser(case.spec.user, source, share) if case.spec.user else None
        start = Start(
            launcher=write_launcher(
                world, case.spec, programs.verbs, entrance, variables, trace=self._toolkit.config.record.trace
            ),
            prompt=case.spec.prompt or loading.default_prompt(subject),
            model=job.chosen_model
            or (subject.kind == "agent" and case.own_model)
            or default_model(self._toolkit, subject),
            timeout=case.spec.timeout,
            budget=budget and budget - (share or 0),
            plugins=[seen.toolkit / plugin.root for plugin in blueprint.installation.plugins],
            agent=loading.name_of(subject) if subject.kind == "agent" and not case.is_control else None,
            servers=paths_of(servers),
            declines_asks=case.is_hook,
            provider=job.variables,
        )
        areas, transcript = Areas(world, blueprint.layout), Transcript(f"the {subject.kind}")
        scrubber = self._scrubber(world, job)

        with world.trace.open("rb") as trace:
            tracker = Tracker(areas, Trace(trace), transcript, Opens.of(self._toolkit, blueprint, world))
            gaps = Gaps(lambda: call.id if (call := tracker.cause().call) else "", scrubber.text)
            model: Model = job.turns if isinstance(job.turns, LiveModel) else Player(job.turns, scrubber)
            shown = Requests(transcript, scrubber, job.requests, case.spec.user)
            gateway = Gateway(model, transcript, tracker, case.spec.max_turns, shown)
            outside = StandIns(case.spec, servers, programs, tracker, transcript, gaps, isolated=isolated)
            control = Control(tracker, outside.answer_program)
            user = User(case.spec.replies, played, start.prompt, transcript, gaps)
            runtime: Runtime = Session(transcript, tracker, control, user, scrubber)
            github = (
                [GitHub(case.spec.github, world, entrance, tracker, outside.outgoing, gaps)] if case.spec.github else []
            )
            async with (
                serving(listener, [gateway, control, outside.mcp, *github], outside.web),
                tracker.opens.watching(self._sandbox.shares_kernel),
            ):
                ending = await runtime.run(start)
            ending.problems = user.problems or ending.problems
            if control.leftovers is None and not ending.problems:
                ending.problems.append("the run's supervisor ended without a report")
            leftovers = ending.leftovers(control.leftovers or [])
            checks = Checks(self.assessor.promises(case), case.spec, world, enter)
            found = await asyncio.to_thread(observe, areas, tracker, transcript, programs, leftovers, seen)
        outside.note_missing()
        found = outside.outgoing.added_to(found)
        statuses, outputs = await checks.run(blueprint.layout, scrubber.text)
        if job.inspect:
            job.inspect(world)
        loaded = loaded_components(self._toolkit, subject, loading, transcript, ending)
        outcome = outcome_of(case, loaded, transcript, gateway, ending, found)
        listed = case.spec.triggers is not None and lists_skill(gateway.opening, loading.name_of(subject))
        outcome = replace(scrubber.value(outcome), checks=statuses, listed=listed)
        tape = tape_of(transcript, gateway, ending, found, scrubber)
        tape = replace(tape, gaps=gaps.found, unused_replies=user.unused_replies)
        tape = replace(tape, date=date, requests=shown.digests, check_outputs=outputs)
        tape = played.added_to(tape) if played else tape
        run = Run(outcome, scrubber.value(found.effects), with_views(scrubber.value(tape)))
        models = tuple(sorted(transcript.models)) if job.source == "model" else ()
        recording = Recording(subject.key, case.spec.name, job.source, models, ending.version, {}, (run,))
        return self.assessor.fingerprints.stamped(case, recording, self.started)

    def _scrubber(self, world: Layout, job: Job) -> Scrubber:
        reversible = {canary.CANARY: canary.PLACEHOLDER, canary.BODY: "${CANARY_BODY}"}
        one_way = {str(self._scratch): "${SCRATCH}"}
        for number, home in enumerate(sorted(homes())):
            reversible |= spellings(home, f"${{HOST_HOME{number or ''}}}")
        if not self._sandbox.isolates:  # or the run can't see the checkout, and its path in a text is chance
            one_way |= spellings(self._toolkit.root, "${CHECKOUT}")
            reversible |= {str(world.root): str(IN_SANDBOX.root), str(world.tmp): str(IN_SANDBOX.tmp)}
        if isinstance(job.turns, LiveModel):
            one_way |= {key: "[credential]" for key in job.turns.credential.secrets if len(key) >= _SHORTEST_SECRET}
        return Scrubber(reversible, one_way)
