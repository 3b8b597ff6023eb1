"""Plays a script or a tape in place of the model."""

import json
from uuid import uuid4

from harness.masking.masker import Masker
from harness.record.models import ModelRequest
from harness.record.runtimes.transcript import Thread
from harness.record.runtimes.wire import Json, Reply, error_reply, message_reply
from harness.spec.script import Action, Script, actions_of

_LAST_WORD = (Action(say="Done."),)


class Player:
    is_live = False

    def __init__(self, script: Script, masker: Masker) -> None:
        self._script, self._masker = script, masker

    async def answer(self, request: ModelRequest) -> Reply:
        """An error doesn't use up its turn."""
        if request.counts_tokens:
            return Reply(200, json.dumps({"input_tokens": len(request.body) // 4}).encode())
        thread = request.thread
        turns = self._script_of(thread)[len(thread.turns) :] if thread else ()
        actions = (actions_of(turns[0]) if turns else ()) or _LAST_WORD
        if status := next((action.error for action in actions if action.error), None):
            return error_reply(status, "the script has an error here")
        content = [self._masker.restored(_block(action)) for action in actions]
        return message_reply(json.loads(request.body), content, "refusal" if any(a.refused for a in actions) else None)

    def _script_of(self, thread: Thread) -> Script:
        call = thread.parent
        if call is None:
            return self._script if thread.is_main else ()
        calls = [action for action in actions_of(self._script_of(call.thread)[call.turn - 1]) if action.say is None]
        action = calls[call.index - 1]
        return action.scripts[thread.rank] if thread.rank < len(action.scripts) else action.script


def _block(action: Action) -> Json:
    if action.say is not None:
        return {"type": "text", "text": action.say}
    name, arguments = action.as_tool_call()
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex[:24]}", "name": name, "input": arguments}
