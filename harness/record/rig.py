"""Connects the parts of one run: the runtime and the model, the stand-ins, and the observers."""

import asyncio
import socket
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from harness.evidence.snapshot import Check, Recording, Run
from harness.evidence.views import with_views
from harness.masking.masker import Masker
from harness.model.wire import lists_skill
from harness.record.checks import Checks
from harness.record.conclusion import excuse_empty_hooks, loaded_components, outcome_of, tape_of
from harness.record.control import Control
from harness.record.gateway import Gateway
from harness.record.job import Job
from harness.record.models import LiveModel, Model, Player
from harness.record.observers.area import Areas
from harness.record.observers.opens import Opens
from harness.record.observers.summary import Observation, observe
from harness.record.observers.trace import Trace
from harness.record.observers.tracker import Tracker
from harness.record.runtimes.launcher import bundled_runtime, write_launcher
from harness.record.runtimes.requests import Requests
from harness.record.runtimes.session import Session
from harness.record.runtimes.transcript import Ending, Runtime, Start, Transcript
from harness.record.sandboxes import Entrance, Sandbox
from harness.record.server import serving
from harness.record.stand_ins import StandIns
from harness.record.world.blueprint import Blueprint
from harness.record.world.layout import Layout
from harness.standins.answers import Gaps
from harness.standins.github import mirror
from harness.standins.mcp import paths_of, servers_of
from harness.standins.user import BUDGET_SHARE, PlayedUser, User
from harness.standins.web import proxy_variables
from harness.toolkit.casebook import default_model
from harness.verify.project import Project


class Rig:
    """It runs one job once, in a copy of its blueprint."""

    def __init__(
        self, project: Project, job: Job, sandbox: Sandbox, blueprint: Blueprint, world: Layout, masker: Masker
    ) -> None:
        self._project, self._toolkit, self._job, self._case = project, project.toolkit, job, job.case
        self._sandbox, self._blueprint, self._world, self._masker = sandbox, blueprint, world, masker
        self._date = job.date or datetime.now(UTC).isoformat(timespec="seconds")
        self._servers = servers_of(job.case, project.toolkit, project.graph)
        self._transcript = Transcript(f"the {job.case.component.kind}")
        self._shown = Requests(self._transcript, masker, job.requests, job.case.spec.user)

    async def run(self, budget: float | None, listener: socket.socket, address: Path) -> Recording:
        spec, world, programs = self._case.spec, self._world, self._project.programs
        enter = partial(self._sandbox.enter, runtime=bundled_runtime(), gateway=address, hidden=spec.hide)
        entrance = await asyncio.to_thread(enter, world)
        share = budget * BUDGET_SHARE if budget and spec.user else None
        start = self._start(entrance, budget and budget - (share or 0))
        areas = Areas(world, self._blueprint.layout)  # only now, or the launcher's files would be the run's
        with world.trace.open("rb") as trace:
            opens = Opens.of(self._toolkit, self._blueprint, world)
            tracker = Tracker(areas, Trace(trace), self._transcript, opens)
            self._connect(tracker, entrance, start.prompt, share)
            ending, leftovers = await self._play(start, tracker, listener)
            checks = Checks(self._project.promises(self._case), spec, world, enter)
            merged = await asyncio.to_thread(self._outside.merged_commits)
            found = await asyncio.to_thread(
                observe, areas, tracker, self._transcript, programs, leftovers, entrance.seen, merged
            )
        self._outside.note_missing()
        statuses, outputs = await checks.run(self._blueprint.layout, self._masker.text)
        if self._job.inspect:
            self._job.inspect(world)
        return self._recording(ending, self._outside.outgoing.added_to(found), statuses, outputs)

    def _start(self, entrance: Entrance, budget: float | None) -> Start:
        case, job, installation = self._case, self._job, self._blueprint.installation
        subject, loading = case.component, installation.loading
        verbs, variables = self._project.programs.verbs, self._variables(entrance.seen)
        return Start(
            launcher=write_launcher(
                self._world, case.spec, verbs, entrance, variables, trace=self._toolkit.config.record.trace
            ),
            prompt=case.spec.prompt or loading.default_prompt(subject),
            model=job.chosen_model
            or (subject.kind == "agent" and case.own_model)
            or default_model(self._toolkit, subject),
            timeout=case.spec.timeout,
            budget=budget,
            plugins=[entrance.seen.toolkit / plugin.root for plugin in installation.plugins],
            agent=loading.name_of(subject) if subject.kind == "agent" and not case.is_control else None,
            servers=paths_of(self._servers),
            declines_asks=case.is_hook,
            provider=job.variables,
        )

    def _variables(self, seen: Layout) -> dict[str, str]:
        spec = self._case.spec
        variables = self._job.variables | {"GIT_AUTHOR_DATE": self._date, "GIT_COMMITTER_DATE": self._date}
        variables |= mirror.variables(seen) if spec.github else {}
        has_proxy = self._sandbox.isolates or spec.web or spec.network
        return variables | (proxy_variables(spec, self._world, seen) if has_proxy else {})

    def _connect(self, tracker: Tracker, entrance: Entrance, prompt: str, users_budget: float | None) -> None:
        """Makes all that answers the run: the model, the user and the outside world."""
        job, spec, transcript = self._job, self._case.spec, self._transcript
        live = job.turns if isinstance(job.turns, LiveModel) else None
        model: Model = job.turns if isinstance(job.turns, LiveModel) else Player(job.turns, self._masker)
        self._gateway = Gateway(model, transcript, tracker, spec.max_turns, self._shown)
        self._gaps = gaps = Gaps(lambda: call.id if (call := tracker.cause().call) else "", self._masker.text)
        self._played = PlayedUser(spec.user, live or job.user_turns, users_budget) if spec.user else None
        self._user = User(spec.replies, self._played, prompt, transcript, gaps)
        programs, isolated = self._project.programs, self._sandbox.isolates
        self._outside = StandIns(
            spec, self._servers, programs, tracker, transcript, gaps, self._world, entrance, isolated=isolated
        )

    async def _play(self, start: Start, tracker: Tracker, listener: socket.socket) -> tuple[Ending, list[list[str]]]:
        """With the processes that the run left."""
        control = Control(tracker, self._outside.answer_program)
        runtime: Runtime = Session(self._transcript, tracker, control, self._user, self._masker)
        async with (
            serving(listener, [self._gateway, control, *self._outside.services], self._outside.web),
            tracker.opens.watching(self._sandbox.shares_kernel),
        ):
            ending = await runtime.run(start)
        ending.problems = self._user.problems or ending.problems
        if control.leftovers is None and not ending.problems:
            ending.problems.append("the run's supervisor ended without a report")
        return ending, ending.leftovers(control.leftovers or [])

    def _recording(
        self, ending: Ending, found: Observation, checks: tuple[Check, ...], outputs: dict[str, str]
    ) -> Recording:
        case, transcript, gateway, masker = self._case, self._transcript, self._gateway, self._masker
        subject, loading, source = case.component, self._blueprint.installation.loading, self._job.source
        loaded = loaded_components(self._toolkit, subject, loading, transcript, ending)
        excuse_empty_hooks(self._toolkit, loading, ending)
        outcome = outcome_of(case, loaded, transcript, gateway, ending, found)
        listed = case.spec.triggers is not None and lists_skill(gateway.opening, loading.name_of(subject))
        masker.learn([found.events, found.effects, found.diffs])  # one part can give away what another only shows
        outcome = replace(masker.value(outcome), checks=checks, listed=listed)
        tape = tape_of(transcript, gateway, ending, found, masker)
        tape = replace(tape, gaps=self._gaps.found, unused_replies=self._user.unused_replies)
        tape = replace(tape, date=self._date, requests=self._shown.digests, check_outputs=outputs)
        tape = self._played.added_to(tape, is_replay=bool(self._job.requests)) if self._played else tape
        tape = with_views(masker.value(tape))
        run = Run(outcome, masker.value(found.effects), tape)
        models = tuple(sorted(transcript.models)) if source == "model" else ()
        return Recording(subject.key, case.spec.name, source, models, ending.version, {}, (run,))
