"""What takes the model's turns in a run: the real model, or a script or tape."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from uuid import uuid4

from harness.masking.masker import Masker
from harness.model.client import Endpoint
from harness.model.credentials import Credential
from harness.model.transcript import STOP, Thread, Transcript
from harness.model.wire import CUT_INPUT, Json, Reply, error_reply, message_reply
from harness.spec.cases import Action, Script, actions_of

_PASSED_ON = ("anthropic-", "x-claude-", "x-stainless-", "x-app", "user-agent", "content-type")
TURNS_TO_CHOOSE = 3
_ENDED = "[The harness ended the run here, as the model had chosen.]"
_LAST_WORD = (Action(say="Done."),)


@dataclass(frozen=True)
class ModelRequest:
    """A request of the Messages API, as it was sent."""

    path: str
    headers: Mapping[str, str]
    body: bytes
    thread: Thread | None = None
    """Whose turn it asks for. None for a request of the runtime's own, such as a compaction or a count of tokens."""
    spare_usd: float = math.inf
    """What its tries that break off may cost, before it is given up."""

    @property
    def counts_tokens(self) -> bool:
        return "count_tokens" in self.path


class Model(Protocol):
    is_live: bool
    """Whether it costs money, and may answer one turn in several replies."""

    async def answer(self, request: ModelRequest) -> Reply:
        """A whole reply. A failure is a reply with an error status, and never an exception."""


class LiveModel(Endpoint):
    is_live = True

    def __init__(self, credential: Credential, signs: Sequence[str] = ()) -> None:
        super().__init__(credential)
        self._spellings = {sign: json.dumps(sign, ensure_ascii=False)[1:-1].encode() for sign in signs}
        self.seen: set[str] = set()
        """The signs that the model was sent. The tape wouldn't do: it has only excerpts, and no shell lines."""

    async def answer(self, request: ModelRequest) -> Reply:
        self.seen.update(sign for sign, spelling in self._spellings.items() if spelling in request.body)
        passed = {name.lower(): value for name, value in request.headers.items() if name.lower().startswith(_PASSED_ON)}
        reply = await self.send(request.path, passed, request.body, forwarded=True, spare_usd=request.spare_usd)
        # A 403 can be about one feature, such as web search, or about the model of one agent.
        is_main = request.thread is not None and request.thread.is_main
        if (reply.status == 401 and not request.counts_tokens) or (reply.status == 403 and is_main):
            self.refusal = self.refusal or self.credential.refusal()
        return reply


class Player:
    is_live = False

    def __init__(self, script: Script, masker: Masker) -> None:
        self._script, self._masker = script, masker

    async def answer(self, request: ModelRequest) -> Reply:
        """An error doesn't use up its turn."""
        if request.counts_tokens:
            return Reply(200, json.dumps({"input_tokens": len(request.body) // 4}).encode())
        thread = request.thread
        actions = (self._next(thread) if thread else ()) or _LAST_WORD
        if status := next((action.error for action in actions if action.error), None):
            return error_reply(status, "the script has an error here")
        if thread:
            calls = enumerate((action for action in actions if action.say is None), 1)
            thread.due |= {(thread.next_turn, index): action.reports_at for index, action in calls}
        content = [self._masker.restored(_block(action)) for action in actions if not _stop(action)]
        is_cut = any(CUT_INPUT in action.input for action in actions)
        reason = "refusal" if any(a.refused for a in actions) else "max_tokens" if is_cut else _stop(actions[-1])
        return message_reply(json.loads(request.body), content, reason)

    def _next(self, thread: Thread) -> Sequence[Action]:
        """A turn comes in several replies if it has a stop."""
        number = thread.next_turn
        replies: list[list[Action]] = [[]]
        for action in (action for turn in self._script_of(thread)[number - 1 : number] for action in actions_of(turn)):
            replies[-1].append(action)
            replies += [[]] if _stop(action) else []
        return next(iter(replies[sum(stop[0] == number for stop in thread.stops) :]), ())

    def _script_of(self, thread: Thread) -> Script:
        call = thread.parent
        if call is None:
            return self._script if thread.is_main else ()
        calls = [action for action in actions_of(self._script_of(call.thread)[call.turn - 1]) if action.say is None]
        action = calls[call.index - 1]
        return action.scripts[thread.rank] if thread.rank < len(action.scripts) else action.script


class UntilChoice:
    """Lets a model take the turns of a trigger case until it has chosen, and then ends the run at no cost.

    It has chosen when it loads the skill. Where it must not, it has also chosen by working for some turns without.
    """

    def __init__(self, model: Model, transcript: Transcript, names: set[str], *, must_load: bool) -> None:
        self._model, self._transcript, self._names, self._must_load = model, transcript, names, must_load
        self.is_live = model.is_live
        self.has_ended = False

    async def answer(self, request: ModelRequest) -> Reply:
        # Where a Stop hook sends the model back to work, the run goes on.
        if request.thread and not self.has_ended and self._has_chosen(request.thread):
            self.has_ended = request.thread.is_main
            return message_reply(json.loads(request.body), [{"type": "text", "text": _ENDED}])
        return await self._model.answer(request)

    def _has_chosen(self, thread: Thread) -> bool:
        calls = (call for call in self._transcript.calls.values() if call.tool == "Skill")
        loads = (call for call in calls if str(call.input.get("skill")).lstrip("/") in self._names)
        if any(call.outcome == "done" or call.started for call in loads):
            return True
        return not self._must_load and thread.is_main and len(thread.turns) >= TURNS_TO_CHOOSE


def _stop(action: Action) -> str | None:
    return action.input.get(STOP) if action.say == "" else None


def _block(action: Action) -> Json:
    if action.say is not None:
        return {"type": "text", "text": action.say}
    name, arguments = action.as_tool_call()
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex[:24]}", "name": name, "input": arguments}
