"""Answers the hooks of a person's own Claude Code until they leave, and says how the run ended."""

import asyncio
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from harness.evidence.snapshot import Code, Problem
from harness.masking.masker import Masker
from harness.model.transcript import Call, Transcript, place_id
from harness.model.wire import Json
from harness.record.observers.tracker import Tracker
from harness.record.quirks import hook_event, meant_for_the_model
from harness.record.runtimes import Control, Ending, Start
from harness.record.runtimes.attended import Setup, process
from harness.record.runtimes.attended.confinement import (
    CONTAINED,
    PATH_KEYS,
    FileGuard,
    hooks_or_denies,
    project_variables,
)
from harness.record.runtimes.attended.following import Follower
from harness.record.runtimes.attended.relays import Relays
from harness.record.runtimes.attended.web_tools import WEB_TOOLS, call_web_tool
from harness.spec.cases import DEFAULT_MAX_TURNS
from harness.standins.user import User

_POLL_SECONDS = 0.03
_WRITING_SECONDS = 20
_CANT_RECORD = "skill-harness can't record this call."


class Attended:
    def __init__(
        self, setup: Setup, transcript: Transcript, tracker: Tracker, control: Control, user: User, masker: Masker
    ) -> None:
        self._setup, self._transcript, self._tracker, self._control = setup, transcript, tracker, control
        self._masker, self._ending = masker, Ending()
        self._guard = FileGuard(setup.world, setup.config, isolates=setup.isolates)
        self._reading = asyncio.Lock()
        self._working: set[str | None] = set()
        """The agents that are at work, with None for the main thread."""
        self._is_asking = False
        self._plans: set[str] = set()
        self._folder = setup.world.repo
        """Where the session was when it last handed back."""
        self._edits = [reply for reply in setup.spec.replies if not isinstance(reply, str) and reply.files]
        words = [reply if isinstance(reply, str) else reply.say or "" for reply in setup.spec.replies]
        self.follower = Follower(transcript, tracker, words)

    async def run(self, start: Start) -> Ending:
        setup = self._setup
        self._stand_ins = tuple(f"mcp__{re.sub('[^A-Za-z0-9_-]', '_', name)}__" for name in start.servers)
        relays = Relays(setup, start, project_variables(setup.world), self._on_event, self._on_hook)
        async with relays.running(), process.mcp_servers(setup, start) as servers:
            if await _soon(self._control.supervised) and not relays.died.is_set():
                options = process.options_for(setup, start, relays.folder, self._transcript.session_id)
                async with process.running(setup, [*options, *servers], start.prompt, relays.folder) as claude:
                    await self._watch(claude, start, relays.died)
                await self._read(is_whole=True)
                self._conclude(start)
            else:
                self._problem(Code.CRASHED, "the sandbox didn't start")
        return self._ending

    async def _watch(self, claude: "subprocess.Popen[bytes]", start: Start, died: asyncio.Event) -> None:
        """Reads along until they leave or a limit is hit. Time spent waiting for the person doesn't count."""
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
        if len(self._transcript.main.turns) > (most := self._setup.spec.max_turns or DEFAULT_MAX_TURNS):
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
                if tool.startswith(self._stand_ins) or (self._setup.isolates and tool in CONTAINED):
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
                    self._folder = folder if (folder := Path(event["cwd"])).exists() else self._setup.world.repo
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
        redirected: Json = {}
        for key in (key for key in PATH_KEYS if isinstance(given.get(key), str) and not call.tool.startswith("mcp__")):
            seen = self._guard.seen(given[key], event["cwd"])
            call.path = str(seen) if key in PATH_KEYS[:2] else call.path
            if not self._is_its_own(call.tool, given[key], event):
                if not (path := self._guard.on_the_host(seen)):
                    return _decision("deny", f"{given[key]} is outside the world of this run.")
                redirected |= {key: str(path)} if str(path) != given[key] else {}
        pattern = str(given.get("pattern")) if call.tool == "Glob" else ""
        if re.search(r"^[/~]|\.\.", pattern) and not self._guard.on_the_host(Path(os.path.abspath(pattern))):
            return _decision("deny", f"{pattern} is outside the world of this run.")
        await self._tracker.begin(call)
        self._is_asking = call.tool in ("AskUserQuestion", "ExitPlanMode")
        if call.tool in WEB_TOOLS:
            return _decision("deny", await self._answer_from_the_case(call.tool, event))
        update = {"hookEventName": "PreToolUse", "updatedInput": given | redirected}
        return {"hookSpecificOutput": update} if redirected else {}

    async def _answer_from_the_case(self, tool: str, event: Json) -> str:
        if hooks_or_denies(self._setup.world, tool):
            self._cannot_stand_in(tool)
            return _CANT_RECORD
        result = await asyncio.to_thread(call_web_tool, self._setup.gateway, tool, event["tool_input"])
        self.follower.web_results[event["tool_use_id"]] = result
        return result.reason

    def _cannot_stand_in(self, tool: str) -> None:
        why = "which only `harness record` can apply to the case's stand-in"
        self._problem(Code.OTHER, f"it called {tool}, and the toolkit or fixture has a hook or rule for that, {why}")

    async def _edit_with(self, words: str) -> None:
        """Writes the `files` of the case's reply that has these words."""
        if reply := next((reply for reply in self._edits if (reply.deny or reply.say or "").strip() == words), None):
            self._edits.remove(reply)
            try:
                await self._tracker.write_as_user(reply.files)
            except OSError as error:
                self._problem(Code.USER, f"the `files` of a reply can't be written ({error.strerror})")

    def _is_its_own(self, tool: str, path: str, event: Json) -> bool:
        """Tells whether the path is a plan, or a long result that Claude Code saved for the model to read."""
        is_plan = event.get("permission_mode") == "plan" and Path(path).parent == self._setup.config / "plans"
        if is_plan and (path in self._plans or not os.path.lexists(path)):
            self._plans.add(path)
            self._masker.add(Path(path).stem.partition("-agent-")[0], "${PLAN}")  # a replay has a name of its own
            return True
        own = self.follower.path and self.follower.path.with_suffix("").resolve() / "tool-results"
        return bool(own and tool in ("Read", "Grep") and Path(path).resolve().is_relative_to(own))

    async def _call(self, tool_use_id: str) -> Call | None:
        """Waits for the call to reach the transcript, which lags behind the hooks."""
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
