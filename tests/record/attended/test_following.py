"""What the reader of a growing transcript makes of a person's doings, and of entries that it doesn't know."""

import asyncio
import json
from unittest.mock import AsyncMock, Mock

import pytest

from harness.model.transcript import Transcript
from harness.record.runtimes.attended.following import Follower


def typed(text):
    return {"type": "user", "message": {"content": text}}


def model(*blocks):
    return {"type": "assistant", "message": {"id": str(blocks), "model": "claude-x", "content": blocks}}


ASKS = model({"type": "text", "text": "May I go on?"})
QUEUED = {"type": "attachment", "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "No!"}}


def follow(tmp_path, *entries):
    lines = (entry if isinstance(entry, str) else json.dumps(entry) for entry in (typed("/demo"), *entries))
    (path := tmp_path / "session.jsonl").write_text("\n".join(lines))
    follower = Follower(transcript := Transcript("the skill"), AsyncMock(note_context=Mock()), ["/ship it"])
    follower.begin(path)
    asyncio.run(follower.read(is_whole=True))
    return follower, transcript


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ({"type": "new-bookkeeping", "count": 1}, []),
        ({"type": "new-turn", "uuid": "1"}, ["an entry of the type `new-turn`"]),
        ({"type": "assistant", "message": 7}, ["an entry of the type `assistant`"]),
        (model({"type": "new_call"}), ["a block of the type `new_call`"]),
        ('{"type": "assis', ["a torn line"]),
    ],
)
def test_what_may_be_conversation_and_cannot_be_read_is_named(tmp_path, entry, named):
    assert follow(tmp_path, ASKS, entry)[0].unreadable == named


@pytest.mark.parametrize(
    ("entry", "steering", "replies"),
    [
        (typed("No"), [], [("No", "refused")]),
        (typed("<command-name>/exit</command-name>"), [], []),
        (typed("<command-name>/model</command-name>"), ["typed /model"], []),
        (typed("<command-name>/ship</command-name><command-args>it</command-args>"), [], [("/ship it", "answered")]),
        (typed("<bash-input>touch a</bash-input>"), ["ran a shell command of their own"], []),
        (typed("[Request interrupted by user]"), ["interrupted it"], []),
        (QUEUED, ["typed while it worked"], []),
    ],
)
def test_an_answer_is_told_from_steering(tmp_path, entry, steering, replies):
    follower, transcript = follow(tmp_path, ASKS, entry)
    assert follower.steering == steering
    assert [(question.reply, question.answer) for question in transcript.questions] == replies


@pytest.mark.parametrize(("said", "reply"), [("Test it first", "No. Test it first"), ("No, wait", "No, wait")])
def test_a_plan_that_is_sent_back_is_refused_in_the_persons_words(tmp_path, said, reply):
    asks = model({"type": "tool_use", "id": "1", "name": "ExitPlanMode", "input": {"plan": "Do it."}})
    words = f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{said}"
    rejection = typed([{"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": words}])
    follower, transcript = follow(tmp_path, asks, rejection)
    assert [(question.reply, question.answer) for question in transcript.questions] == [(reply, "refused")]
    assert not follower.steering
