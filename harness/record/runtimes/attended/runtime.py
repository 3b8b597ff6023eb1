"""Starts a person's own Claude Code, answers its hooks until they leave, and says how the run ended."""

import asyncio
import json
import os
import re
import subprocess
import termios
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from harness.evidence.snapshot import Code, Problem
from harness.masking.masker import Masker
from harness.model.transcript import Call, Transcript, place_id
from harness.model.wire import Json
from harness.record.observers.tracker import Tracker
from harness.record.quirks import hook_event, meant_for_the_model
from harness.record.runtimes import Control, Ending, Start
from harness.record.runtimes.attended import Desk
from harness.record.runtimes.attended.confinement import (
    CONTAINED,
    NO_UPDATES,
    PATH_KEYS,
    FileGuard,
    hooks_or_denies,
    pinned_settings,
    project_variables,
)
from harness.record.runtimes.attended.following import Follower
from harness.record.runtimes.attended.relays import Relays
from harness.record.runtimes.attended.web_tools import WEB_TOOLS, call_web_tool
from harness.spec.cases import DEFAULT_MAX_TURNS
from harness.standins.user import User

_POLL_SECONDS = 0.03
_WRITING_SECONDS = 20
_PROMPTING = ("default", "acceptEdits")
_LEAVING_SECONDS = 10
_CANT_RECORD = "skill-harness can't record this call."
# Its input closes when we die, even by SIGKILL.
_WATCHDOG = 'read _ || kill "$0"'


class Attended:
    name = "claude-code"

    def __init__(
        self, desk: Desk, transcript: Transcript, tracker: Tracker, control: Control, user: User, masker: Masker
    ) -> None:
        self._desk, self._transcript, self._tracker, self._control = desk, transcript, tracker, control
        self._masker, self._ending = masker, Ending()
        self._guard = FileGuard(desk.world, desk.config, isolates=desk.isolates)
        self._reading = asyncio.Lock()
        self._working: set[str | None] = set()
        """The agents that are at work, with None for the main thread."""
        self._is_asking = False
        self._plans: set[str] = set()
        self._folder = desk.world.repo
        """Where the session was when it last handed back."""
        self._edits = [reply for reply in desk.spec.replies if not isinstance(reply, str) and reply.files]
        words = [reply if isinstance(reply, str) else reply.say or "" for reply in desk.spec.replies]
        self.follower = Follower(transcript, tracker, words)

    async def run(self, start: Start) -> Ending:
        desk = self._desk
        self._stand_ins = tuple(f"mcp__{re.sub('[^A-Za-z0-9_-]', '_', name)}__" for name in start.servers)
        relays = Relays(desk, start, project_variables(desk.world), self._on_event, self._on_hook)
        async with relays.running(), self._servers(start) as servers:
            if await _soon(self._control.supervised) and not relays.died.is_set():
                async with self._claude([*self._arguments(start, relays.folder), *servers], start, relays) as claude:
                    await self._watch(claude, start, relays.died)
                await self._read(is_whole=True)
                self._conclude(start)
            else:
                self._problem(Code.CRASHED, "the sandbox didn't start")
        return self._ending

    def _arguments(self, start: Start, relays: Path) -> list[str]:
        desk, settings = self._desk, relays / "settings.json"
        settings.write_text(json.dumps(pinned_settings(desk, relays, has_shell_lines=start.has_shell_lines)))
        # An option that takes a list needs its `=`, or it would take the prompt too.
        options = [f"--session-id={self._transcript.session_id}", f"--model={start.model}", f"--settings={settings}"]
        options += [
            "--setting-sources=project",
            "--strict-mcp-config",
            "--no-chrome",
            f"--permission-mode={start.mode}",
        ]
        options += [f"--plugin-dir={folder}" for folder in start.plugins]
        options += [f"--agent={start.agent}"] * bool(start.agent)
        options += [f"--add-dir={desk.world.home}"] * (desk.world.home / ".claude").is_dir()
        # To name Glob or Grep would switch them on. In the other modes, an approval would change what the run may do.
        approved = ",".join(tool for tool in CONTAINED if tool not in ("Glob", "Grep"))
        return options + [f"--allowedTools={approved}"] * (desk.isolates and start.mode in _PROMPTING)

    @asynccontextmanager
    async def _servers(self, start: Start) -> AsyncIterator[list[str]]:
        """Offers the stand-ins for MCP servers on loopback, and gives the option that names them."""

        async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            with suppress(OSError):
                while data := await source.read(1 << 16):
                    sink.write(data)
            sink.close()

        async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(OSError, asyncio.CancelledError):
                answers, requests = await asyncio.open_unix_connection(self._desk.gateway)
                await asyncio.gather(pump(reader, requests), pump(answers, writer))

        if not start.servers:
            yield []
            return
        server = await asyncio.start_server(forward, "127.0.0.1", 0)
        host = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        servers = {name: {"type": "http", "url": host + path} for name, path in start.servers.items()}
        try:
            yield [f"--mcp-config={json.dumps({'mcpServers': servers})}"]
        finally:
            server.close()

    @asynccontextmanager
    async def _claude(
        self, options: list[str], start: Start, relays: Relays
    ) -> AsyncIterator["subprocess.Popen[bytes]"]:
        """It gets the person's own environment and terminal. However we end, it ends too."""
        desk, terminal = self._desk, self._desk.terminal
        path = os.pathsep.join([str(relays.folder / "bin"), *os.get_exec_path()])
        async with AsyncExitStack() as cleanup:
            with suppress(termios.error):
                cleanup.callback(_restore, terminal or 0, termios.tcgetattr(terminal or 0))
            claude = subprocess.Popen(
                [desk.claude, *options, "--", start.prompt],
                cwd=desk.world.repo,
                env=os.environ | NO_UPDATES | {"PATH": path, "PWD": str(desk.world.repo)},
                stdin=terminal,
                stdout=terminal,
                stderr=terminal,
            )
            command = ["/bin/sh", "-c", _WATCHDOG, str(claude.pid)]
            watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            cleanup.callback(watchdog.communicate, b"\n")
            cleanup.callback(claude.wait)
            cleanup.callback(claude.kill)
            try:
                yield claude
            finally:
                claude.terminate()
                deadline = time.monotonic() + _LEAVING_SECONDS
                while claude.poll() is None and time.monotonic() < deadline:
                    await asyncio.sleep(_POLL_SECONDS)

    async def _watch(self, claude: "subprocess.Popen[bytes]", start: Start, died: asyncio.Event) -> None:
        """Until they leave, or a limit is hit. The time for which it waits for the person doesn't count."""
        worked, then = 0.0, time.monotonic()
        while claude.poll() is None and not self._ending.problems:
            await asyncio.sleep(_POLL_SECONDS)
            await self._read()
            now = time.monotonic()
            worked, then = worked + (now - then) * (bool(self._working) and not self._is_asking), now
            if worked > start.timeout:
                self._problem(Code.TIMEOUT, f"it hit the time limit of {start.timeout:g} s (`timeout`)")
            elif died.is_set():
                self._problem(Code.CRASHED, "the sandbox ended before Claude Code did")
        if claude.returncode and self.follower.path:
            self._problem(Code.CRASHED, "Claude Code ended abnormally")

    async def _read(self, *, is_whole: bool = False) -> None:
        async with self._reading:
            await self.follower.read(is_whole=is_whole)
        if len(self._transcript.main.turns) > (most := self._desk.spec.max_turns or DEFAULT_MAX_TURNS):
            self._problem(Code.TURNS, f"it hit the limit of {most} turns (`max_turns`)")

    def _problem(self, code: Code, text: str) -> None:
        self._ending.problems += {Problem(code, text)} - {*self._ending.problems}

    def _conclude(self, start: Start) -> None:
        follower, ending, transcript = self.follower, self._ending, self._transcript
        ending.version, ending.last_words = follower.version, follower.last_words
        ending.details += follower.errors[-3:]
        if transcript.main.error:
            self._problem(Code.CRASHED, "Claude Code ended with an error")
        if not ending.problems:
            ending.cost = 0.0
            is_unfinished = transcript.main.turns and not follower.last_words
            if not follower.steering and (is_unfinished or self._working - {None}):
                follower.steering.append("left before it had finished")
        if not self._folder.exists():
            follower.steering.append("left without keeping the worktree that the run had entered")
        for deed in follower.steering:
            self._problem(Code.STEERED, f"the person {deed}")
        for entry in follower.unreadable[:5]:
            self._problem(
                Code.UNREADABLE, f"the transcript of Claude Code {ending.version} has {entry}, which can't be read"
            )
        if transcript.main.turns and follower.last_words and (question := follower.closing()).is_question:
            transcript.questions.append(question)
        for attachment in follower.attachments:
            # Only a version that ignores the setting against it reads such a path.
            if attachment.get("type") == "file" and not self._guard.on_the_host(Path(str(attachment.get("filename")))):
                self._problem(Code.OTHER, f"Claude Code {ending.version} read an `@` path outside the world")
            if attachment.get("type") == "agent_listing_delta":
                ending.agents_offered += attachment.get("addedTypes", ())
        ending.agents_offered += [start.agent] if start.agent and transcript.main.turns else []
        for agent_id, thread in transcript.agents.items():
            self._masker.add(agent_id, f"${{AGENT {place_id(thread.place)}}}")

    def _on_hook(self, response: Json) -> None:
        self._tracker.note(hook := hook_event(response), is_ordered=False)
        if hook.ending == "blocked" and response["tool_name"] in WEB_TOOLS:
            self._cannot_stand_in(response["tool_name"])
        so_far = (len(self._transcript.news), len(self._transcript.main.turns) + 1)
        self._transcript.hook_texts += ((*so_far, told) for told in meant_for_the_model(response))

    async def _on_event(self, event: Json) -> Json:
        """Answers one of our hooks."""
        name, agent = event.get("hook_event_name"), event.get("agent_id")
        if event.get("session_id") != self._transcript.session_id:
            self.follower.steering.append("went on in another session")
            return _decision("deny", "The recorded session is over. Leave with /exit.") if name == "PreToolUse" else {}
        self.follower.begin(Path(event["transcript_path"]))
        self._is_asking = False
        match name:
            case "PreToolUse":
                return await self._before_call(event)
            case "PostToolUse" | "PostToolUseFailure":
                await self._after_call(event)
            case "PermissionRequest":
                tool = event["tool_name"]
                if tool.startswith(self._stand_ins) or (self._desk.isolates and tool in CONTAINED):
                    return {"hookSpecificOutput": {"hookEventName": name, "decision": {"behavior": "allow"}}}
                self._is_asking = True
            case "ConfigChange":  # new settings could bring a hook that starts outside the sandbox
                return {"decision": "block", "reason": "A recorded run keeps the settings that it began with."}
            case "UserPromptSubmit":
                await self._edit_with(str(event.get("prompt")))
            case "UserPromptExpansion" if event.get("command_source") not in ("bundled", "builtin"):
                self._ending.invoked.append(event["command_name"])
            case "SubagentStart":
                await self._read()
                kind = event["agent_type"]
                self.follower.add_agent(event["agent_id"], "general-purpose" if kind == "workflow-subagent" else kind)
                self._working.add(agent)
            case "SubagentStop" | "Stop" | "StopFailure":
                self._working.discard(agent)
                if name == "Stop":
                    self._folder = folder if (folder := Path(event["cwd"])).exists() else self._desk.world.repo
                    tasks = (task for task in event.get("background_tasks", ()) if task.get("command"))
                    self._ending.background = {task["id"]: task["command"] for task in tasks}
                    self._ending.has_schedule = bool(event.get("session_crons"))
                    await self._tracker.checkpoint()
        return {}

    async def _before_call(self, event: Json) -> Json:
        self._working.add(event.get("agent_id"))
        call = await self._call(event["tool_use_id"])
        if call is None or self._ending.problems:
            return _decision("deny", _CANT_RECORD)
        given: Json = event["tool_input"]
        if call.tool.startswith("mcp__") and not call.tool.startswith(self._stand_ins):  # such as their editor's
            return _decision("deny", "The case has no stand-in for this tool.")
        if call.tool == "Monitor" and "command" not in given:  # Claude Code would open the source by itself
            self._problem(Code.OTHER, "it called Monitor with no command, which only `harness record` can contain")
            return _decision("deny", _CANT_RECORD)
        led: Json = {}
        for key in (key for key in PATH_KEYS if isinstance(given.get(key), str) and not call.tool.startswith("mcp__")):
            seen = self._guard.seen(given[key], event["cwd"])
            call.path = str(seen) if key in PATH_KEYS[:2] else call.path
            if not self._is_its_own(call.tool, given[key], event):
                if not (path := self._guard.on_the_host(seen)):
                    return _decision("deny", f"{given[key]} is outside the world of this run.")
                led |= {key: str(path)} if str(path) != given[key] else {}
        pattern = str(given.get("pattern")) if call.tool == "Glob" else ""
        if re.search(r"^[/~]|\.\.", pattern) and not self._guard.on_the_host(Path(os.path.abspath(pattern))):
            return _decision("deny", f"{pattern} is outside the world of this run.")
        await self._tracker.begin(call)
        self._is_asking = call.tool in ("AskUserQuestion", "ExitPlanMode")
        if call.tool in WEB_TOOLS:
            return _decision("deny", await self._answer_from_the_case(call.tool, event))
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": given | led}} if led else {}

    async def _answer_from_the_case(self, tool: str, event: Json) -> str:
        if hooks_or_denies(self._desk.world, tool):
            self._cannot_stand_in(tool)
            return _CANT_RECORD
        result = await asyncio.to_thread(call_web_tool, self._desk.gateway, tool, event["tool_input"])
        self.follower.web_results[event["tool_use_id"]] = result
        return result.reason

    def _cannot_stand_in(self, tool: str) -> None:
        why = "which only `harness record` can apply to the case's stand-in"
        self._problem(Code.OTHER, f"it called {tool}, and the toolkit or fixture has a hook or rule for that, {why}")

    async def _edit_with(self, words: str) -> None:
        """A reply of the case can come with the user's edits of files."""
        if reply := next((reply for reply in self._edits if (reply.deny or reply.say or "").strip() == words), None):
            self._edits.remove(reply)
            try:
                await self._tracker.write_as_user(reply.files)
            except OSError as error:
                self._problem(Code.USER, f"the `files` of a reply can't be written ({error.strerror})")

    def _is_its_own(self, tool: str, path: str, event: Json) -> bool:
        """Claude Code saves a long result beside its transcript for the model to read, and has it write a plan."""
        is_plan = event.get("permission_mode") == "plan" and Path(path).parent == self._desk.config / "plans"
        if is_plan and (path in self._plans or not os.path.lexists(path)):
            self._plans.add(path)
            self._masker.add(Path(path).stem.partition("-agent-")[0], "${PLAN}")  # a replay has a name of its own
            return True
        own = self.follower.path and self.follower.path.with_suffix("").resolve() / "tool-results"
        return bool(own and tool in ("Read", "Grep") and Path(path).resolve().is_relative_to(own))

    async def _call(self, tool_use_id: str) -> Call | None:
        """The transcript lags behind the hooks."""
        deadline = time.monotonic() + _WRITING_SECONDS
        while tool_use_id not in self._transcript.calls and not self._ending.problems:
            await asyncio.sleep(_POLL_SECONDS)
            if time.monotonic() > deadline:
                self._problem(
                    Code.UNREADABLE, f"Claude Code {self.follower.version} made a call that its transcript lacks"
                )
        await self._read()
        return self._transcript.calls.get(tool_use_id)

    async def _after_call(self, event: Json) -> None:
        if call := self._transcript.calls.get(event["tool_use_id"]):
            await self._tracker.end(call)
            for answer in event["tool_input"].get("answers", {}).values() if call.tool == "AskUserQuestion" else ():
                await self._edit_with(str(answer))
            if call.tool == "Skill" and event["hook_event_name"] == "PostToolUse":
                self._ending.invoked.append(event["tool_response"].get("commandName") or call.input["skill"])


def _decision(verdict: str, reason: str) -> Json:
    facts = {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": facts}


async def _soon(event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _WRITING_SECONDS)
    return event.is_set()


def _restore(terminal: int, modes: list[object]) -> None:
    """A Claude Code that crashed leaves the terminal raw."""
    with suppress(termios.error):
        termios.tcsetattr(terminal, termios.TCSANOW, modes)  # type: ignore[arg-type]
