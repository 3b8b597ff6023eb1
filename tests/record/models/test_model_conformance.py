"""What every Model does: a script, the Anthropic API, and each cloud. A tape is played as a script."""

import asyncio
import json
from contextlib import ExitStack

import pytest
from support.clouds import CLOUDS, SECRETS
from support.standin import StandIn, call, say

from harness.masking.masker import Masker
from harness.model.credentials import find_credential
from harness.model.transcript import Thread
from harness.model.wire import STREAM, content_of
from harness.record.models import LiveModel, ModelRequest, Player
from harness.spec.cases import Action

pytestmark = pytest.mark.xdist_group("judge")  # where the anthropic library is loaded anyway
WORDS = 'Line one,\n"two" é 🙂\u2028'


@pytest.fixture(params=[Player, StandIn, *CLOUDS], ids=lambda kind: kind.__name__)
def model_that(request, monkeypatch, tmp_path):
    """Gives a model that says some words and calls Bash, or fails with a status."""

    def make(error=None):
        if request.param is Player:
            turn = Action(error=error) if error else (Action(say=WORDS), Action(bash="ls"))
            return Player((turn,), Masker({}, {}))
        server = servers.enter_context(request.param())
        server.answer = lambda _: error or [say(WORDS), call("Bash", command="ls")]
        for name, value in (server.env if request.param is StandIn else server.settings(tmp_path)).items():
            monkeypatch.setenv(name, value)
        return LiveModel(find_credential())

    with ExitStack() as servers:
        yield make


def ask(model, *, stream):
    body = {"model": "a-model", "max_tokens": 9, "messages": [{"role": "user", "content": WORDS}], "stream": stream}
    headers = {"Content-Type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": "the-runs-dummy"}
    thread = Thread("the skill", is_main=True)
    return asyncio.run(model.answer(ModelRequest("/v1/messages?beta=true", headers, json.dumps(body).encode(), thread)))


@pytest.mark.parametrize("stream", [True, False])
def test_a_turn_comes_whole_and_in_the_form_that_was_asked_for(model_that, stream):
    model = model_that()
    reply = ask(model, stream=stream)
    assert (reply.status, reply.content_type) == (200, STREAM if stream else "application/json"), reply.body
    words, tool = content_of(reply)
    assert (words["text"], tool["name"], tool["input"]["command"]) == (WORDS, "Bash", "ls")
    assert model.is_live == isinstance(model, LiveModel)


@pytest.mark.parametrize("status", [400, 401, 529])
def test_a_failure_is_a_reply_with_its_status_and_no_secret(model_that, status):
    reply = ask(model_that(error=status), stream=True)
    assert (reply.status, json.loads(reply.body)["type"]) == (status, "error")
    assert not any(secret.encode() in reply.body for secret in SECRETS)
