"""Connects the parts of one run: the runtime and the model, the stand-ins, and the observers."""

import asyncio
import dataclasses
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.evidence.events import GITHUB_API
from harness.evidence.snapshot import Check, Code, Problem, Recording, Run, Source, TapedTrial
from harness.masking.masker import Masker
from harness.model.credentials import Credential
from harness.model.transcript import Transcript
from harness.model.wire import lists_skill
from harness.record.blueprint import Blueprint
from harness.record.chance import Fit
from harness.record.checks import Checks
from harness.record.conclusion import excuse_empty_hooks, loaded_components, outcome_of, tape_of
from harness.record.gateway import Gateway
from harness.record.models import LiveModel, Model, Player, UntilChoice
from harness.record.observers.area import Areas
from harness.record.observers.context import skills_told, with_loads
from harness.record.observers.opens import Opens
from harness.record.observers.outgoing import Outgoing
from harness.record.observers.summary import Observation, observe
from harness.record.observers.trace import Trace
from harness.record.observers.tracker import Tracker
from harness.record.requests import Requests
from harness.record.runtimes import Control, Ending, RuntimeFactory, Start, Turn
from harness.record.runtimes.launcher import bundled_runtime, write_launcher
from harness.record.sandboxes import Sandbox, run_inside
from harness.shell.programs import OPENERS, Programs
from harness.spec.cases import DEFAULT_MAX_TURNS, Script
from harness.spec.surroundings import Stub, Surroundings
from harness.standins.answers import Gaps, StubbedPrograms, as_text
from harness.standins.github import mirror
from harness.standins.github.service import GitHub
from harness.standins.mcp import McpServers, paths_of, servers_of
from harness.standins.search import WebSearch
from harness.standins.server import serving
from harness.standins.user import BUDGET_SHARE, PlayedUser, User
from harness.standins.web import Web, proxy_variables
from harness.toolkit.casebook import Case, default_model
from harness.toolkit.model import shell_lines
from harness.verify.project import Project
from harness.world import worktree
from harness.world.git import dates
from harness.world.layout import Entrance, Layout


@dataclass(frozen=True)
class Job:
    """One trial of a case."""

    case: Case
    turns: LiveModel | Script
    model: str | None = None
    """Beats the model that the case or the skill names."""
    inspect: Callable[[Layout], None] | None = None
    """Called with the world once it has been observed, before it is removed. Its files are untrusted."""
    tape: TapedTrial | None = None
    """That of the trial which is replayed. It gives the date of git's clock, and the played user's turns."""
    fit: Fit | None = None
    """With it, the replay ends at the first request that differs from its tape's."""
    credential: Credential | None = None
    """Says which cloud a replay's requests are written for. Nothing is sent there."""
    ends_at_choice: bool = False
    """Whether the run ends once the model has chosen for or against the skill."""
    label: str = ""
    """Names a script in progress lines, where its case's name wouldn't tell it from others."""
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    """The run sets it when the model has answered its first turn."""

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
        return self.model or self.case.spec.model or next(iter(self.case.spec.models), None)


class StandIns:
    """All the stand-ins of one run."""

    def __init__(
        self,
        case: Surroundings,
        servers: Iterable[tuple[str, str]],
        programs: Programs,
        tracker: Tracker,
        transcript: Transcript,
        gaps: Gaps,
        world: Layout,
        entrance: Entrance,
        *,
        isolated: bool,
    ) -> None:
        """`servers` is as `mcp.servers_of` gives it."""
        self._case, self._programs, self._transcript, self._gaps = case, programs, transcript, gaps
        self._isolated = isolated
        self.outgoing = Outgoing(tracker)
        self._mcp = McpServers(case, servers, transcript.calls, self.outgoing, gaps)
        self._github = case.github and GitHub(case.github, world, entrance, self.outgoing, gaps)
        self.internet = Web(case, self.outgoing, gaps, self._github.answer if self._github else None)
        self._stubs = StubbedPrograms(case, gaps)

    def routes(self) -> list[web.RouteDef]:
        """GitHub takes every path that is left, so these come last."""
        return self._mcp.routes() + (self._github.routes() if self._github else [])

    def merged_commits(self) -> set[str]:
        return self._github.merged_commits() if self._github else set()

    def answer_program(self, argv: list[str], is_handed_on: bool) -> Stub | None:
        """With None, the real program runs. One that is told to act runs only where a stand-in takes the act."""
        if not is_handed_on and (stub := self._stubs.answer(argv)):
            return stub
        acts = self._programs.acts(argv)
        if argv[0] == "gh":
            return None if self._case.github else mirror.without_github(argv, self._gaps, acts=acts)
        is_served = self._case.web or self._case.network or (self._github and GITHUB_API in " ".join(argv))
        if acts and argv[0] in ("curl", "wget") and self._isolated and is_served:
            self.internet.expect(argv)
            return None
        return Stub() if acts or argv[0] in OPENERS else None

    def note_missing(self) -> None:
        """Once the run has ended. A call of a program or a tool that isn't there reaches no stand-in."""
        self._stubs.note_missing(calls := self._transcript.ordered_calls())
        self._mcp.note_missing(calls)
        for call in calls:
            if call.result.startswith("<tool_use_error>Error: No such tool") and not call.tool.startswith("mcp__"):
                what = f"the tool `{call.tool}`, which Claude Code doesn't offer to {call.thread.name}"
                self._gaps.note("tools", what, call=call.id)


class Rig:
    """Runs one job once, in a copy of its blueprint."""

    def __init__(
        self, project: Project, job: Job, sandbox: Sandbox, blueprint: Blueprint, world: Layout, masker: Masker
    ) -> None:
        self._project, self._toolkit, self._job, self._case = project, project.toolkit, job, job.case
        self._sandbox, self._blueprint, self._world, self._masker = sandbox, blueprint, world, masker
        self._tape = job.tape or TapedTrial(datetime.now(UTC).isoformat(timespec="seconds"))
        self._servers = servers_of(job.case, project.toolkit, project.graph)
        self._transcript = Transcript(f"the {job.case.component.kind}")
        recorded, brief = self._tape if job.fit else None, job.case.spec.user
        self._shown = Requests(self._transcript, masker, recorded, brief, is_object=self._is_object, fit=job.fit)

    def _is_object(self, id_: str) -> bool:
        """By names alone, as no git may run in the repository while the skill has it."""
        git = self._world.beside / worktree.GIT_FOLDER if self._case.spec.worktree else self._world.repo / ".git"
        return any((git / "objects" / id_[:2]).glob(f"{id_[2:]}*"))

    async def run(
        self, runtime: RuntimeFactory, budget: float | None, listener: socket.socket, address: Path, turn: Turn
    ) -> Recording:
        spec, world, programs = self._case.spec, self._world, self._project.programs
        enter = partial(self._sandbox.enter, runtime=bundled_runtime(), gateway=address, hidden=spec.hide)
        entrance = await asyncio.to_thread(enter, world)
        share = budget * BUDGET_SHARE if budget and spec.user else None
        start = self._start(entrance, budget and budget - (share or 0))
        if spec.worktree:
            status, said = await run_inside(entrance, world, worktree.linking_command(entrance.seen), {}, spec.timeout)
            if status != 0:
                raise HarnessError(f"{self._case.id}: its `worktree` can't be made: {said.strip()}")
        # Only now, or the launcher's files would be the run's.
        areas = await asyncio.to_thread(Areas, world, self._blueprint.layout, is_linked=bool(spec.worktree))
        if self._sandbox.shares_kernel:
            await asyncio.to_thread(areas.watch)
        with world.trace.open("rb") as trace:
            copies = {world.root / copy: name for copy, name in self._blueprint.copies.items()}
            opens = Opens(copies, {component.path: component.kind for component in self._toolkit.components})
            tracker = Tracker(areas, Trace(trace), self._transcript, opens)
            self._connect(tracker, entrance, start.prompt, budget, share)
            ending, leftovers = await self._play(runtime, start, tracker, listener, turn)
            if spec.worktree:
                areas.git.root = worktree.unlink(world)
            checks = Checks(self._project.promises(self._case), spec, world, enter)
            if not checks.commands:  # which could get in the way of the next run's
                turn.end()
            merged = await asyncio.to_thread(self._outside.merged_commits)
            found = await asyncio.to_thread(
                observe, areas, tracker, self._transcript, programs, leftovers, entrance.seen, merged
            )
        self._outside.note_missing()
        statuses, outputs = await checks.run(self._blueprint.layout, self._masker.text)
        if self._job.inspect:
            self._job.inspect(world)
        found = self._outside.outgoing.added_to(found)
        # Masking a large run takes seconds, in which other runs must still be answered.
        return await asyncio.to_thread(self._recording, ending, found, statuses, outputs)

    def _start(self, entrance: Entrance, budget: float | None) -> Start:
        case, job, installation = self._case, self._job, self._blueprint.installation
        subject, loading = case.component, installation.loading
        verbs, variables = (*self._project.programs.verbs, *OPENERS), self._variables(entrance.seen)
        return Start(
            launcher=write_launcher(
                self._world, case.spec, verbs, entrance, variables, trace=self._toolkit.config.record.trace
            ),
            prompt=as_text(case.spec.prompt or "") or loading.default_prompt(subject),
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
            mode=case.spec.mode,
            has_shell_lines=any(map(shell_lines, self._toolkit.components)),
            reviews_plans=not self._tape.foreground,
        )

    def _variables(self, seen: Layout) -> dict[str, str]:
        spec = self._case.spec
        variables = self._job.variables | dates(self._tape.date)
        variables |= {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"} if self._tape.foreground else {}
        variables |= mirror.variables(seen) if spec.github else {}
        has_proxy = self._sandbox.isolates or spec.web or spec.network
        return variables | (proxy_variables(spec, self._world, seen) if has_proxy else {})

    def _connect(
        self, tracker: Tracker, entrance: Entrance, prompt: str, budget: float | None, users_budget: float | None
    ) -> None:
        """Makes all that answers the run: the model, the user and the outside world."""
        job, spec, transcript = self._job, self._case.spec, self._transcript
        user_turns = job.turns.credential if isinstance(job.turns, LiveModel) else self._tape.user_turns
        model: Model = job.turns if isinstance(job.turns, LiveModel) else Player(job.turns, self._masker)
        self._gaps = gaps = Gaps(lambda: call.id if (call := tracker.cause().call) else "", self._masker.text)
        search = WebSearch(spec.search, transcript, gaps)
        names = {self._case.component.name, self._blueprint.installation.loading.name_of(self._case.component)}
        self._choice = UntilChoice(model, transcript, names, must_load=bool(spec.triggers))
        model = self._choice if job.ends_at_choice else model
        self.gateway = Gateway(
            model, transcript, tracker, spec.max_turns or DEFAULT_MAX_TURNS, self._shown, search, budget
        )
        self.gateway.answered = job.answered
        self._played = PlayedUser(spec.user, user_turns, users_budget)
        self._user = User(spec.replies, self._played, prompt, transcript, gaps, tracker.write_as_user)
        programs, isolated = self._project.programs, self._sandbox.isolates
        self._outside = StandIns(
            spec, self._servers, programs, tracker, transcript, gaps, self._world, entrance, isolated=isolated
        )

    async def _play(
        self, runtime: RuntimeFactory, start: Start, tracker: Tracker, listener: socket.socket, turn: Turn
    ) -> tuple[Ending, list[list[str]]]:
        """Holds the conversation. Gives its ending, and the processes that it left."""
        control = Control(tracker, self._outside.answer_program, turn)
        routes = [*self.gateway.routes(), *control.routes(), *self._outside.routes()]
        async with (
            serving(listener, routes, self._outside.internet.proxy),
            tracker.opens.watching(self._sandbox.shares_kernel),
        ):
            ending = await runtime(self._transcript, tracker, control, self._user, self._masker).run(start)
        ending.problems = self._user.problems or ending.problems
        if control.leftovers is None and not ending.problems:
            ending.problems.append(Problem(Code.CRASHED, "the run's supervisor ended without a report"))
        return ending, ending.leftovers(control.leftovers or [])

    def _recording(
        self, ending: Ending, found: Observation, checks: tuple[Check, ...], outputs: dict[str, str]
    ) -> Recording:
        case, transcript, gateway, masker = self._case, self._transcript, self.gateway, self._masker
        subject, loading, source = case.component, self._blueprint.installation.loading, self._job.source
        loaded = loaded_components(self._toolkit, subject, loading, transcript, ending)
        loaded |= {skill for event in found.events for skill in skills_told(event, self._toolkit.skills)}
        excuse_empty_hooks(self._toolkit, loading, ending)
        outcome = outcome_of(case, loaded, transcript, gateway, ending, found)
        listed = case.spec.triggers is not None and lists_skill(gateway.opening, loading.name_of(subject))
        masker.learn([found.events, found.changes, found.diffs])  # one part can give away what another only shows
        outcome = replace(masker.value(outcome), checks=checks, listed=listed, ended_at_choice=self._choice.has_ended)
        found = dataclasses.replace(found, events=list(with_loads(found.events, self._toolkit.skills)))
        tape = tape_of(transcript, gateway, ending, found, masker)
        # A replay that came to a question which the played user never got can't stand for a run that would ask it.
        is_off_tape = self._job.fit and self._played.lacked_a_turn
        tape = replace(
            tape,
            date=self._tape.date,
            cost_usd=None if tape.cost_usd is None else tape.cost_usd + self._played.budget.spent + gateway.lost_usd,
            requests=() if is_off_tape else self._shown.digests,
            chance=self._shown.chance if source == "model" or self._job.fit else {},
            lines=self._shown.lines if source == "model" or self._job.fit else "",
            user_turns=tuple(self._played.turns),
            unused_replies=self._user.unused_replies,
            gaps=self._gaps.found,
            check_outputs=outputs,
            foreground=self._tape.foreground,
        )
        tape = masker.value(tape)
        run = Run(outcome, masker.value(found.changes), tape)
        models = tuple(sorted(transcript.models)) if source == "model" else ()
        return Recording(subject.key, case.spec.name, source, models, ending.version, {}, (run,))
