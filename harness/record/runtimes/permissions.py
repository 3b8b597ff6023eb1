"""Answers Claude Code's requests for permission as a user would, and notes each that a user would have met."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import claude_agent_sdk as sdk

from harness.evidence.guesses import AGENT_TOOLS, plan_question
from harness.evidence.snapshot import Code, Problem
from harness.model.transcript import Call, Transcript
from harness.model.wire import Json
from harness.record.observers.tracker import Tracker
from harness.record.runtimes import Start
from harness.spec.cases import ASKED
from harness.standins.user import User
from harness.toolkit.claude_code import SHELL_TOOLS

PLAN_TOOL = "ExitPlanMode"
_LEFT = sdk.PermissionResultDeny(message="The user has left.", interrupt=True)
# How a call is refused that no approval beforehand covers, and not one that ran, or that a hook or a rule stopped.
_NEEDED_A_USER = re.compile(r"(?!Exit code|PreToolUse:|<)(?s:.*)(approval|requested permissions|while in plan mode)")
_HOOK_START_SECONDS, _HOOK_POLL_SECONDS = 2, 0.1


class Permissions:
    def __init__(self, start: Start, transcript: Transcript, tracker: Tracker, user: User) -> None:
        self._start, self._transcript, self._tracker, self._user = start, transcript, tracker, user
        self._approves_bash = False
        self._requested: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.is_in_a_skill = False
        """Whether `allowed-tools` is in force. It lasts until the main thread ends its turn."""
        self.fork_turns: float = 0
        """How many of the main thread's turns are those of a skill that a slash command forked."""
        self.deciding: set[str] = set()
        """The toolkit's PermissionRequest hooks that are running."""
        self._decisions = 0

    async def prepare(self, client: sdk.ClaudeSDKClient, tool: str = "Skill") -> None:
        """A skill's shell lines can't ask, so Bash is approved while a skill may load, and never for a call."""
        loads = tool in ("Skill", "Workflow", *AGENT_TOOLS)
        if self._start.has_shell_lines and (loads or tool in SHELL_TOOLS) and loads != self._approves_bash:
            self._approves_bash = loads
            settings = {"permissions": {"allow": ["Bash"] if loads else []}}
            # The SDK for TypeScript has this as applyFlagSettings.
            await cast(Any, client)._query._send_control_request(
                {"subtype": "apply_flag_settings", "settings": settings}
            )

    def beforehand(self, call: Call | None) -> Json | None:
        """Approves a call of a fork, or of an agent that outlives one, which the SDK refuses where a user would be
        asked. Hooks and deny rules win."""
        turn = call.place[0] if call else len(self._transcript.main.turns)
        if not self.fork_turns or turn > self.fork_turns or self._start.mode not in ("default", "acceptEdits"):
            return None
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}

    def unasked(self) -> Iterator[Problem]:
        """Gives a problem for each call of a fork that was refused only because no user could be asked."""
        for call in self._transcript.ordered_calls() if self.fork_turns else ():
            if call.place[0] <= self.fork_turns and call.outcome != "done" and _NEEDED_A_USER.match(call.result):
                text = f"call {call.id} needed the user's permission, and a forked skill can't ask under the Agent SDK"
                yield Problem(Code.OTHER, text)

    async def on_request(self, event: Json) -> None:
        self._requested[_key(event["tool_name"], event["tool_input"])].set()

    def on_hook_end(self, response: Json) -> None:
        if response["hook_id"] in self.deciding:
            self.deciding.remove(response["hook_id"])
            self._decisions += '"behavior"' in str(response.get("stdout"))

    async def answer(self, tool: str, arguments: Json, context: sdk.ToolPermissionContext) -> sdk.PermissionResult:
        call = self._transcript.calls.get(context.tool_use_id or "")
        if tool == "AskUserQuestion":
            answered = await self._ask(arguments, call)
            return sdk.PermissionResultAllow(updated_input=answered) if answered else _LEFT
        await self._let_hooks_answer(_key(tool, arguments))
        if tool == PLAN_TOOL:
            return await self._review(arguments, call) if self._start.reviews_plans else sdk.PermissionResultAllow()
        if call:
            call.prompt_rules = tuple(_rules(tool, context)) if self.is_in_a_skill or not call.thread.is_main else ()
        # An ordinary prompt offers rules that would avoid it. That of a hook or an `ask` rule offers none.
        if self._start.declines_asks and not context.suggestions:
            reason = context.decision_reason
            return sdk.PermissionResultDeny(message=f"{ASKED}: {reason}" if reason else f"{ASKED}.")
        return sdk.PermissionResultAllow()

    async def _let_hooks_answer(self, key: str) -> None:
        """Hooks start as the prompt shows, and are quicker than a person. If one decides, this task is cancelled."""
        earlier = self._decisions
        with suppress(TimeoutError):
            await asyncio.wait_for(self._requested[key].wait(), _HOOK_START_SECONDS)
        self._requested.pop(key, None)
        await asyncio.sleep(0.005)  # their starts were sent first, but pass through a queue
        while self.deciding:
            await asyncio.sleep(_HOOK_POLL_SECONDS)
        if self._decisions != earlier:  # the cancellation follows the hook's end, and a busy machine delays it
            await asyncio.sleep(_HOOK_START_SECONDS)

    async def _ask(self, arguments: Json, call: Call | None) -> Json | None:
        await self._tracker.checkpoint()
        return await self._user.answer_tool(arguments, call)

    async def _review(self, arguments: Json, call: Call | None) -> sdk.PermissionResult:
        asked = {"question": plan_question(arguments), "options": [{"label": "Yes"}, {"label": "No"}]}
        if not await self._ask({"questions": [asked]}, call):
            return _LEFT
        if (question := self._transcript.questions[-1]).answer == "refused":
            return sdk.PermissionResultDeny(message=f"The user rejected the plan, and said: {question.reply}")
        return sdk.PermissionResultAllow()


def _key(tool: str, arguments: Json) -> str:
    return json.dumps([tool, arguments], sort_keys=True)


def _rules(tool: str, context: sdk.ToolPermissionContext) -> Iterator[str]:
    """The entries of `allowed-tools` that would have spared the prompt, going by what Claude Code offers with it."""
    rules = [rule for update in context.suggestions for rule in update.rules or ()]
    for rule in rules:
        # A path that starts with `//` is absolute, and would be another on the user's machine.
        is_narrow = rule.rule_content and not rule.rule_content.startswith("//")
        yield f"{rule.tool_name}({rule.rule_content})" if is_narrow else rule.tool_name
    if tool not in SHELL_TOOLS:
        yield from [tool] if context.suggestions and not rules else []
    elif "/repo/" in (context.blocked_path or "") and not any(rule.tool_name == "Read" for rule in rules):
        yield "Edit(./**)"  # no rule of Bash lets a command redirect to a file
