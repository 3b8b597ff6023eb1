"""Drives Claude Code through one run. The one module that talks to the Agent SDK."""

import asyncio
import json
import logging
import math
import os
import warnings
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

import claude_agent_sdk as sdk

from harness.evidence.snapshot import Code, Problem
from harness.masking.masker import Masker
from harness.model.transcript import Thread, Transcript, place_id
from harness.model.wire import Json
from harness.prose.questions import hands_back_with_question
from harness.record.observers.tracker import Tracker
from harness.record.quirks import hook_event, meant_for_the_model
from harness.record.runtimes import Control, Ending, Start
from harness.record.runtimes.background import Background
from harness.record.runtimes.permissions import PLAN_TOOL, Permissions
from harness.standins.user import User

MAX_MESSAGE_BYTES = 64_000_000
_SUPERVISOR_SECONDS = 60
_DAY_MILLISECONDS = 86_400_000
_WAKE_UP = "The background work has ended."
# These beat a project's own settings.
_OVERRULED = {
    "skipWebFetchPreflight": True,  # it asks Anthropic about each host, and fails where that can't be reached
    "sandbox": {"enabled": False},  # inside ours, it leaves placeholder files and leads past our proxy
    "useAutoModeDuringPlan": False,  # its check runs on Anthropic's side, and without that it refuses every command
}
_PROVIDERS = ("BEDROCK", "MANTLE", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
# A company's projects often choose its provider in their `env`, which would lead past the gateway.
_TO_THE_GATEWAY = {"ANTHROPIC_BASE_URL": "${GATEWAY}"} | {f"CLAUDE_CODE_USE_{name}": "" for name in _PROVIDERS}

# In a hook case Bash is approved on purpose, so that only a hook or a rule asks about it.
warnings.filterwarnings("ignore", message="can_use_tool will not be invoked for")
# The SDK would print a "fatal error" for each runtime that we end. A real crash is among the run's problems.
logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())


class Session:
    def __init__(self, transcript: Transcript, tracker: Tracker, control: Control, user: User, masker: Masker) -> None:
        self._transcript, self._tracker, self._control = transcript, tracker, control
        self._user, self._masker = user, masker
        self._ending = Ending()
        self._stderr: deque[str] = deque(maxlen=5)
        self._fork_id: str | None = None
        self._background = Background(transcript)
        self._has_compacted, self._question = False, ""
        self._tasks: dict[str, Json] = {}
        masker.add(transcript.session_id, "${SESSION}")  # it is in the path of a background call's output

    async def run(self, start: Start) -> Ending:
        self._permissions = Permissions(start, self._transcript, self._tracker, self._user)
        self._deadline = self._tracker.clock.now() + start.timeout
        # The SDK would give up after a minute on a runtime that waits for its turn. `timeout` bounds the start.
        os.environ["CLAUDE_CODE_STREAM_CLOSE_TIMEOUT"] = str(_DAY_MILLISECONDS)
        conversation = asyncio.ensure_future(self._converse(start))
        try:
            if not await self._tracker.clock.wait(conversation, start.timeout):
                self._ending.problems.append(
                    Problem(Code.TIMEOUT, f"it hit the time limit of {start.timeout:g} s (`timeout`)")
                )
        finally:
            # Ending the runtime first lets the SDK close at once, with nothing left behind.
            cut_short = not conversation.done()
            self._control.stop.set()
            await asyncio.wait([conversation], timeout=10)
            conversation.cancel()
            (crash,) = await asyncio.gather(conversation, return_exceptions=True)
        if cut_short:
            self._ending.cost = None
        elif crash and not self._ending.problems:
            self._ending.problems.append(Problem(Code.CRASHED, "Claude Code ended abnormally"))
            self._ending.details += [str(crash), *self._stderr]
        self._ending.problems += self._permissions.unasked()
        return self._ending

    async def _converse(self, start: Start) -> None:
        async with sdk.ClaudeSDKClient(self._options(start)) as client:
            await asyncio.wait_for(self._control.supervised.wait(), _SUPERVISOR_SECONDS)
            self._client = client
            prompt: str | None = start.prompt
            while prompt is not None:
                await self._permissions.prepare(client)
                await client.query(prompt)
                if not await self._listen(client):
                    raise sdk.ClaudeSDKError("it gave no result")
                prompt = await self._next_prompt(client)
            for task_id in self._ending.background:
                await client.stop_task(task_id)

    async def _listen(self, client: sdk.ClaudeSDKClient, patience: float | None = None) -> bool:
        """Hears all until the session is idle, and tells whether it took a turn. `patience` is for that to start."""
        has_result = False
        with suppress(TimeoutError):
            async with asyncio.timeout(patience) as wait:
                async for message in client.receive_response():
                    has_result |= isinstance(message, sdk.ResultMessage)
                    if isinstance(message, sdk.SystemMessage) and message.subtype == "init":
                        wait.reschedule(None)
                    await self._hear(message)
        return has_result

    async def _next_prompt(self, client: sdk.ClaudeSDKClient) -> str | None:
        """The SDK waits for agents, but not for shell calls. A user waits for those too, unless they are asked."""
        ending, main = self._ending, self._transcript.main
        while not ending.problems and (patience := self._background.patience(main)):
            if hands_back_with_question(ending.last_words) and not self._background.wakes(main):
                break
            if not await self._listen(client, min(patience, (self._deadline - self._tracker.clock.now()) / 2)):
                self._background.stop_waiting()
        await self._tracker.checkpoint()
        if ending.problems:
            return None
        if self._background.came_early(main):
            return _WAKE_UP
        words, question, self._question = ending.last_words, self._question, ""
        if question and self._user.unused_replies and not hands_back_with_question(words):
            words = f"{words}\n\n{question}"  # a report came before the user could answer
        return await self._user.answer_prose(words)

    def _options(self, start: Start) -> sdk.ClaudeAgentOptions:
        listeners = {
            "UserPromptExpansion": self._on_expansion,
            "SubagentStart": self._on_agent,
            "PreToolUse": self._before_call,
            "PermissionRequest": self._permissions.on_request,
            "PostToolUse": self._after_call,
            "PostToolUseFailure": self._after_call,
            "PostToolBatch": self._after_calls,
            "SubagentStop": self._on_agent_stop,
            "Stop": self._on_stop,
        }
        return sdk.ClaudeAgentOptions(
            cli_path=start.launcher,
            cwd=start.launcher.parent,
            session_id=self._transcript.session_id,
            model=start.model,
            max_budget_usd=start.budget,
            system_prompt=None if start.agent else {"type": "preset", "preset": "claude_code"},
            extra_args={"agent": start.agent} if start.agent else {},
            setting_sources=["user", "project"],
            plugins=[{"type": "local", "path": str(folder)} for folder in start.plugins],
            strict_mcp_config=True,
            mcp_servers={
                name: {"type": "http", "url": f"${{ANTHROPIC_BASE_URL}}{path}"} for name, path in start.servers.items()
            },
            settings=json.dumps(_OVERRULED | {"env": {**_TO_THE_GATEWAY, **start.provider}}),
            permission_mode=start.mode,
            allowed_tools=["Bash"] if start.declines_asks else [],
            can_use_tool=self._permissions.answer,
            hooks={cast(Any, event): [_hook(listener, start.timeout)] for event, listener in listeners.items()},
            wait_for_background_agents=True,
            include_hook_events=True,
            max_buffer_size=MAX_MESSAGE_BYTES,
            stderr=self._stderr.append,
        )

    async def _on_expansion(self, event: Json) -> None:
        if event.get("command_source") not in ("bundled", "builtin"):
            self._ending.invoked.append(event["command_name"])
            self._permissions.is_in_a_skill = True

    async def _on_agent(self, event: Json) -> None:
        if event["agent_id"] != self._fork_id:
            is_untyped = event["agent_type"] == "workflow-subagent"
            self._transcript.thread(event["agent_id"]).name = "general-purpose" if is_untyped else event["agent_type"]

    async def _before_call(self, event: Json) -> Json | None:
        if call := self._transcript.calls.get(event["tool_use_id"]):
            call.path = event["tool_input"].get("file_path") or event["tool_input"].get("notebook_path")
            await self._background.before_call(call)
            await self._tracker.begin(call)
            await self._permissions.prepare(self._client, call.tool)
        return self._permissions.beforehand(call)

    async def _after_call(self, event: Json) -> None:
        if call := self._transcript.calls.get(event["tool_use_id"]):
            call.outcome = "done" if event["hook_event_name"] == "PostToolUse" else "failed"
            await self._tracker.end(call)
            if call.tool == "Skill" and call.outcome == "done":
                self._ending.invoked.append(event["tool_response"].get("commandName") or call.input["skill"])
                self._permissions.is_in_a_skill = True

    def _thread_of(self, event: Json) -> Thread:
        return self._transcript.agents.get(event.get("agent_id", ""), self._transcript.main)

    async def _after_calls(self, event: Json) -> None:
        await self._tracker.end_calls_of(self._thread_of(event))
        await self._background.before_turn(self._thread_of(event), is_idle=False)

    async def _on_agent_stop(self, event: Json) -> None:
        await self._background.hold(event["agent_id"], self._thread_of(event))

    async def _on_stop(self, event: Json) -> None:
        tasks = event.get("background_tasks", ())
        self._ending.background = {task["id"]: task.get("command") or task["description"] for task in tasks}
        self._ending.has_schedule = bool(event.get("session_crons"))
        self._permissions.is_in_a_skill = False
        await self._background.before_turn(self._transcript.main, is_idle=True)

    async def _hear(self, message: sdk.Message) -> None:
        if isinstance(message, sdk.SystemMessage):
            self._hear_system(message.subtype, message.data)
            await self._hear_task(message.subtype, message.data)
        elif isinstance(message, sdk.ResultMessage):
            self._hear_result(message)
        elif isinstance(message, sdk.UserMessage) and isinstance(message.content, list):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock):
                    self._transcript.add_result(block.tool_use_id, block.content, is_error=bool(block.is_error))

    def _hear_system(self, kind: str, data: Json) -> None:
        if kind == "init":
            self._ending.version, self._ending.agents_offered = data["claude_code_version"], data["agents"]
            self._ending.commands_offered = data["slash_commands"]
            self._ending.refusals = [str(error["message"]) for error in data.get("plugin_errors", ())]
        elif kind == "hook_started" and data["hook_event"] == "PermissionRequest":
            self._permissions.deciding.add(data["hook_id"])
        elif kind == "hook_response":
            self._permissions.on_hook_end(data)
            so_far = len(self._transcript.news), len(self._transcript.main.turns)
            self._transcript.hook_texts += ((*so_far, told) for told in meant_for_the_model(data))
            self._tracker.note(hook_event(data), is_ordered=False)
        elif kind == "task_started" and data.get("task_type") == "local_agent":
            if data.get("tool_use_id") or self._transcript.main.turns:
                self._link(data["task_id"], data.get("tool_use_id"))
            else:
                # A skill that a slash command forks sends its requests as the main thread.
                self._fork_id, self._permissions.fork_turns = data["task_id"], math.inf
                self._transcript.agents.pop(data["task_id"], None)
                self._transcript.forked_into = data["subagent_type"]
        elif kind == "compact_boundary":
            self._has_compacted = data["compact_metadata"]["trigger"] == "manual"
        elif kind == "task_progress":
            for agent in (step for step in data.get("workflow_progress", ()) if step.get("agentId")):
                self._link(agent["agentId"], data.get("tool_use_id"), agent["index"] - 1)
        elif kind == "task_notification":
            self._ending.background.pop(data["task_id"], None)
            thread = self._transcript.agents.get(data["task_id"])
            if data["status"] == "failed" and (data["task_id"] == self._fork_id or (thread and not thread.error)):
                self._ending.problems.append(Problem(Code.OTHER, f"{(thread or self._transcript.main).name} failed"))
                self._ending.details.append(str(data.get("summary")))

    async def _hear_task(self, kind: str, data: Json) -> None:
        """A call that started in the foreground can be moved to the background, as when it takes too long."""
        if kind == "task_started":
            self._tasks[data["task_id"]] = data
        if not (task := self._tasks.get(task_id := data.get("task_id", ""))):
            return
        call, facts, sort = (
            self._transcript.calls.get(task.get("tool_use_id", "")),
            data.get("patch", data),
            task.get("task_type"),
        )
        if call and not call.is_background and facts.get("is_backgrounded", sort == "local_workflow"):
            self._background.start(task_id, call, is_agent=sort == "local_agent")
            self._masker.add(task["tool_use_id"], f"${{CALL {call.id}}}")
            if sort != "local_agent":
                self._masker.add(task_id, f"${{TASK {call.id}}}")
            self._tracker.in_background += [call] if sort == "local_bash" else []
        elif call and kind == "task_notification":
            await self._tracker.end_in_background(call)
            self._background.end(task_id, was_stopped=data["status"] == "stopped")

    def _link(self, agent_id: str, tool_use_id: str | None, rank: int = 0) -> None:
        self._transcript.link(agent_id, tool_use_id, rank)
        self._masker.add(agent_id, f"${{AGENT {place_id(self._transcript.thread(agent_id).place)}}}")

    def _hear_result(self, result: sdk.ResultMessage) -> None:
        self._permissions.fork_turns = min(self._permissions.fork_turns, len(self._transcript.main.turns))
        # `/compact` says nothing, and leaves open what was asked before it.
        self._ending.cost = result.total_cost_usd
        self._ending.last_words = result.result or (self._ending.last_words if self._has_compacted else "")
        self._has_compacted = False
        self._question = (
            self._ending.last_words if hands_back_with_question(self._ending.last_words) else self._question
        )
        for denial in result.permission_denials or ():
            if (call := self._transcript.calls.get(denial["tool_use_id"])) and call.tool != PLAN_TOOL:
                call.outcome = "blocked"
        if result.subtype == "error_max_budget_usd":
            self._ending.problems.append(Problem(Code.BUDGET, "it hit its budget"))
        elif result.is_error or result.stop_reason == "refusal":
            self._ending.problems.append(Problem(Code.CRASHED, "Claude Code ended with an error"))
            self._ending.details += result.errors or [self._ending.last_words]
            self._background.stop_waiting()  # the turn at which a held agent is due will never come


def _hook(listener: Callable[[Json], Awaitable[Json | None]], timeout: float) -> sdk.HookMatcher:
    async def callback(event: Any, *_: object) -> sdk.HookJSONOutput:
        return cast(sdk.HookJSONOutput, await listener(event) or {})

    return sdk.HookMatcher(hooks=[callback], timeout=timeout)
