"""When the live model tries again, and when it ends a batch."""

import asyncio
import socket
import subprocess
import sys
from typing import get_args

import pytest
from anthropic.types import StopReason
from support.standin import KEY, Message, say

from harness.model.credentials import Credential
from harness.model.transcript import Thread
from harness.model.wire import content_of, error_reply, stop_reason_of
from harness.record.models import LiveModel, ModelRequest

MAIN, AGENT = Thread("the skill", is_main=True), Thread("helper")


def live(url):
    return LiveModel(Credential(url, "ANTHROPIC_API_KEY", KEY))


def ask(endpoint, thread=MAIN):
    return asyncio.run(endpoint.answer(ModelRequest("/v1/messages", {}, b'{"messages": []}', thread))).status


@pytest.fixture
def pauses(monkeypatch):
    taken, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: (seconds and taken.append(seconds)) or sleep(0))
    return taken


def test_an_overload_is_tried_again_ten_times_with_growing_pauses(model, pauses):
    answers = iter([529] * 10 + [[say("At last.")]])
    model.answer, model.retry_after = lambda _: next(answers), ""
    assert ask(live(model.url)) == 200
    assert pauses == [0.5, 1, 2, 4, 8, 16, 32, 32, 32, 32]


def streamed(model, **limits):
    request = ModelRequest("/v1/messages", {}, b'{"messages": [], "stream": true}', MAIN, **limits)
    return asyncio.run(live(model.url).answer(request))


@pytest.mark.parametrize("reason", get_args(StopReason))
def test_a_stream_is_read_whole_whatever_its_stop_reason(model, reason):
    model.answer = lambda _: Message([say("Some words.")], reason)
    reply = streamed(model)
    assert (content_of(reply), stop_reason_of(reply), reply.lost_usd) == ([say("Some words.")], reason, 0)


@pytest.mark.parametrize(
    ("error", "tokens", "status", "tries"),
    [("invalid_request_error", 40_000, 400, 1), ("overloaded_error", 40_000, 529, 3), ("a_new_error", 100, 500, 11)],
)
def test_an_error_in_a_stream_keeps_its_meaning_and_its_tries_are_counted_and_capped(
    model, error, tokens, status, tries
):
    model.answer = lambda _: Message([say("Half")], error=error, input_tokens=tokens)
    reply = streamed(model, spare_usd=0.5)
    assert (reply.status, len(model.requests)) == (status, tries)
    assert b"the stand-in breaks off" in reply.body
    assert reply.lost_usd == pytest.approx(tries * (tokens * 5 + 25) / 1e6)


def test_an_outage_is_waited_for_once(model):
    model.answer, endpoint = lambda _: 503, live(model.url)
    assert (ask(endpoint), len(model.requests)) == (503, 11)
    assert (ask(endpoint), len(model.requests)) == (503, 14)


def test_claude_codes_own_setting_limits_the_tries(model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    model.answer = lambda _: 529
    assert (ask(live(model.url)), len(model.requests)) == (529, 2)


def test_an_address_that_never_answered_is_given_up_soon(pauses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert ask(live(f"http://127.0.0.1:{closed.getsockname()[1]}")) == 502
    assert pauses == [0.5, 1]


@pytest.mark.parametrize(
    ("status", "message", "thread", "refusal"),
    [
        (400, "Your credit balance is too low to access the Anthropic API.", MAIN, "Add credit"),
        (429, "You have reached your specified workspace API usage limits.", AGENT, "spending limit"),
        (402, "Payment is due.", None, "Add credit"),
        (401, "invalid x-api-key", None, "refused the credential"),
        (403, "Forbidden", MAIN, "refused the credential"),
        (403, "Web search is not enabled for this organization.", None, None),
        (400, "prompt is too long", MAIN, None),
    ],
)
def test_only_what_dooms_every_run_ends_a_batch(model, status, message, thread, refusal):
    model.answer, endpoint = lambda _: error_reply(status, message), live(model.url)
    assert (ask(endpoint, thread), len(model.requests)) == (status, 1)
    assert refusal in endpoint.refusal if refusal else endpoint.refusal is None


def test_the_slow_libraries_are_loaded_only_on_use():
    code = "import sys, harness.record.attending, harness.record.command, harness.grade.judging.run;"
    code += "print({'anthropic', 'claude_agent_sdk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
