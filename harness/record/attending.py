"""Records a case in a person's own Claude Code, in a world that has the same paths inside the sandbox as outside."""

import asyncio
import fcntl
import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

import msgspec

from harness.checkout import ask_git
from harness.errors import HarnessError
from harness.evidence.events import AnyEvent, Called, Ran, Timeline, of_kind
from harness.evidence.guesses import ToolUse, events_of
from harness.evidence.paths import RunPaths
from harness.evidence.snapshot import Code, Problem, Recording, Source, UserTurn, Watch, shimmed
from harness.masking.masker import Masker, spellings
from harness.model.transcript import Transcript
from harness.record.merge import with_tape
from harness.record.recorder import Recorder
from harness.record.rig import Job, Rig
from harness.record.runtimes import Turn
from harness.record.runtimes.attended import Setup
from harness.record.runtimes.attended.confinement import folder_name, give_hooks_a_shell, uncontained
from harness.record.runtimes.attended.departures import with_problems
from harness.record.runtimes.attended.runtime import Attended
from harness.record.sandboxes import Sandbox
from harness.record.sandboxes.container import installed_engines
from harness.spec.config import SandboxName
from harness.standins.server import listening
from harness.toolkit.casebook import Case
from harness.toolkit.claude_code import ATTENDED_FOLDER, BUILT_IN_AGENTS, SHELL_TOOLS
from harness.toolkit.loading import loading_of, siblings
from harness.verify.project import Project
from harness.world.layout import IN_SANDBOX, Entrance, Layout, remove_tree, removed_afterwards

_ASKING_SECONDS = 30
_NEED_THE_SUPERVISOR = (Watch.PROGRAMS, Watch.READS, Watch.PROCESSES)
_WATCHED = (
    *(Watch.CALLS, Watch.RESULTS, Watch.COMMANDS, Watch.FILES, Watch.WRITES, Watch.GIT, Watch.COMMITS, Watch.OUTSIDE),
    *(Watch.SECRETS, Watch.HOOKS, Watch.OPENS, Watch.CONTEXT, *_NEED_THE_SUPERVISOR),
)
"""Not the prompts that a user would have met, as a sandbox spares the person those."""
_ASKED_A_MODEL = "a program that it ran asked a model, which only `harness record` can answer"
_COMMON_LOGINS = {"root", "user", "admin", "test", "dev", "developer", "runner", "ubuntu", "node", "vscode"}


def find_claude(given: Path | None) -> Path:
    if not (found := shutil.which(given or "claude")):
        problem = f"{given} is no program" if given else "`claude` isn't on PATH"
        raise HarnessError(f"{problem}. Install Claude Code and sign in, or say where it is with --claude.")
    return Path(found).absolute()


@dataclass(frozen=True)
class AttendedJob(Job):
    @property
    def source(self) -> Source:
        return "model"


class _InPlace:
    """A sandbox that shows the world where it really is, and runs Python in Claude Code's place."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self.name, self.remedy = sandbox, sandbox.name, sandbox.remedy
        self.isolates, self.shares_kernel = sandbox.isolates, sandbox.shares_kernel

    def close(self) -> None:
        pass

    def enter(self, world: Layout, runtime: Path, gateway: Path, hidden: Sequence[str]) -> Entrance:
        entrance = self._sandbox.enter(world, runtime, gateway, hidden)
        return replace(entrance, runtime=entrance.python)


class AttendedRecorder(Recorder):
    def __init__(self, project: Project, claude: Path, sandbox: SandboxName, terminal: int | None = None) -> None:
        """Here `auto` can mean no sandbox of ours, as Claude Code's own then stays on."""
        has_none = sandbox == "auto" and not shutil.which("bwrap") and not installed_engines()
        super().__init__(project, sandbox="none" if has_none else sandbox)
        self._claude, self._terminal = claude, terminal
        self._account: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        super().__enter__()
        self._blueprints.adapt = give_hooks_a_shell
        return self

    @property
    def sandbox(self) -> Sandbox:
        return self._sandbox

    def left_outside(self, case: Case) -> list[tuple[str, str]]:
        """Each file and key by which Claude Code would run something that no sandbox holds."""
        return list(uncontained(self.prepare(AttendedJob(case, ())).layout))

    async def attend(self, case: Case, model: str | None = None) -> Recording:
        """Records one trial, which it neither stamps nor stores."""
        job = AttendedJob(case, (), model)
        blueprint = self.prepare(job)
        with _usual_folder() as folder:
            await asyncio.to_thread(blueprint.copy_to, folder)
            world = Layout(folder, in_place=True)
            masker = self._masker(world, job)
            self._hide_the_person(masker, world, case)
            rig = Rig(self.project, job, _InPlace(self._sandbox), blueprint, world, masker)
            with listening(folder) as (listener, address):
                isolates = self._sandbox.isolates
                setup = Setup(
                    self._claude,
                    _config_folder(),
                    world,
                    address,
                    isolates,
                    case.spec,
                    self._named(case),
                    self._terminal,
                )
                made: list[tuple[Attended, Transcript]] = []

                def runtime(transcript: Transcript, *parts: Any) -> Attended:
                    made.append((Attended(setup, transcript, *parts), transcript))
                    return made[0][0]

                recording = await rig.run(runtime, None, listener, address, Turn())
        masker.warn(f"the recording of {case.id}")
        if rig.gateway.requests:  # it has no model here, so the program got a fixed reply
            recording = with_problems(recording, [Problem(Code.OTHER, _ASKED_A_MODEL)])
        recording = with_problems(recording, self._passed_over(case, made[0][1]))
        return self._as_attended(recording, case, *made[0], masker)

    def _as_attended(
        self, recording: Recording, case: Case, runtime: Attended, transcript: Transcript, masker: Masker
    ) -> Recording:
        """Adds what only the transcript shows, and takes from `watched` what an attended run can't see."""
        (run,) = recording.runs
        if not runtime.follower.path:
            raise HarnessError("Claude Code ended before its session began, so nothing was recorded.")
        listings = (str(one.get("content")) for one in runtime.follower.attachments if one["type"] == "skill_listing")
        entry = re.compile(rf"(?m)^- (?:[\w.-]+:)?{re.escape(case.component.name)}(?::\s|$)")
        listed = case.spec.triggers is not None and any(map(entry.search, listings))
        watched = [watch for watch in run.outcome.watched if watch in _WATCHED]
        if not self._sandbox.isolates:
            watched = [watch for watch in watched if watch not in _NEED_THE_SUPERVISOR]
            watched += (shimmed(name) for name in sorted(self._named(case)) if Watch.PROGRAMS in run.outcome.watched)
            run = with_tape(run, events=tuple(_with_guesses(run.tape.events)))
        outcome = msgspec.structs.replace(run.outcome, listed=listed, watched=tuple(watched), attended=True)
        answers = (question for question in transcript.questions if question.reply is not None)
        turns = (UserTurn(q.call.id if q.call else f"{q.turn}.0", q.reply or "", "informs") for q in answers)
        run = with_tape(replace(run, outcome=outcome), user_turns=masker.value(tuple(turns)), unused_replies=())
        return replace(recording, runs=(run,))

    def _passed_over(self, case: Case, transcript: Transcript) -> Iterator[Problem]:
        """An agent in the world's home folder can't take a built-in's place, as the person never trusted that."""
        loading, started = loading_of(self._toolkit, case.component), {thread.name for thread in transcript.threads}
        for agent in siblings(self._toolkit, case.component) if loading.loose and not loading.loose_in_project else ():
            if agent.kind == "agent" and agent.name in BUILT_IN_AGENTS and agent.name in started:
                text = f"Claude Code ran its own `{agent.name}` in place of {agent.path}"
                yield Problem(Code.OTHER, f"{text}, which needs `record: {{load: project}}` in an attended run")

    def _named(self, case: Case) -> frozenset[str]:
        """The programs that its promises name, if they are found on PATH. A script is started by its path."""
        matchers = (m for promise in self.project.promises(case) for m in promise.matchers if m.kind == "run")
        names = (pattern.split()[0] for matcher in matchers for pattern in matcher.patterns.included if pattern.split())
        return frozenset(name for name in names if re.fullmatch(r"\w[\w+-]*", name))

    def _hide_the_person(self, masker: Masker, world: Layout, case: Case) -> None:
        places = {world.root: IN_SANDBOX.root, world.beside: IN_SANDBOX.root, world.tmp: IN_SANDBOX.tmp}
        for real, usual in places.items():
            masker.hide(str(real), str(usual))
        masker.hide(folder_name(world.root), "-sandbox")
        for real_text, usual_text in spellings(_config_folder(), str(IN_SANDBOX.config)).items():
            masker.hide(real_text, usual_text)
        if self._account is None:
            self._account = _account(self._claude, self._scratch)
        root, account = self._toolkit.root, self._account
        names = [ask_git(root, "config", "user.name")]
        with suppress(KeyError):
            entry = pwd.getpwuid(os.getuid())
            names += [entry.pw_name, entry.pw_gecos.partition(",")[0]]
        words = {part: "user" for name in names for part in (name, *name.split())}
        words |= dict.fromkeys((ask_git(root, "config", "user.email"), account.get("email", "")), "user@example.com")
        words |= dict.fromkeys((account.get("orgName", ""), account.get("orgId", "")), "organization")
        own = case.component.document.text
        for word, placeholder in words.items():
            # A word that the skill or the case has is in the toolkit already, and a verdict may rest on it.
            is_common = word.lower() in _COMMON_LOGINS or word in own or self._is_invented(case, word)
            if len(word) > 2 and (not is_common or "@" in word or " " in word):
                masker.hide(word, placeholder)


def _with_guesses(events: Timeline) -> Iterator[AnyEvent]:
    """Adds what a shell call's text names and no shim saw, as when it gives a program's full path."""
    seen = {(event.call, event.name) for event in of_kind(events, Ran)}
    for event in events:
        yield event
        if isinstance(event, Called) and event.name in SHELL_TOOLS and not event.blocked:
            use = ToolUse(event.call, event.by, event.name, {"command": event.target}, "", event.outcome, "")
            guesses = of_kind(list(events_of(use, RunPaths().name)), Ran)
            yield from (ran for ran in guesses if (event.call, ran.name) not in seen)


def _config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def _account(claude: Path, folder: Path) -> dict[str, Any]:
    """Asks who is signed in, so that they can be kept off the tape. The answer holds no credential."""
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        command = [str(claude), "auth", "status"]
        done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=_ASKING_SECONDS)
        return {key: str(value) for key, value in dict(json.loads(done.stdout)).items() if value}
    return {}


@contextmanager
def _usual_folder() -> Iterator[Path]:
    """Gives a folder for the world. It is the same each time, since Claude Code asks whether to trust each new one."""
    for number in count():
        folder = Path(tempfile.gettempdir()).resolve() / f"{ATTENDED_FOLDER}{number}"
        folder.mkdir(0o700, exist_ok=True)
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.getuid() and os.path.samestat(os.fstat(lock), folder.lstat()):
                    break
            except OSError:
                pass
            os.close(lock)
    try:
        with removed_afterwards(folder, lock):
            for left in folder.iterdir():
                remove_tree(left)
            yield folder
    finally:
        os.close(lock)
