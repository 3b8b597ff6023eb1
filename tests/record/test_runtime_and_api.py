"""Replies and settings that the runtime treats in its own way, and that a recording has to treat alike."""

import json

import pytest
from support.kit import Kit, broken, document
from support.standin import Message, StandIn, call, say, think

from harness.evidence.canary import CANARY
from harness.model.wire import Reply, content_of, message_reply

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("runtime-and-api")]


def altered(request, blocks, *changes):
    reply = message_reply(request.body, blocks)
    body = reply.body
    for old, new in changes:
        assert old.encode() in body
        body = body.replace(old.encode(), new.encode())
    return Reply(200, body, reply.content_type)


def listing(_):
    return [call("Bash", command="ls")]


TURNS = {
    "updates": [lambda r: [think(f"The token is {CANARY}."), *listing(r)]],
    "pauses": [lambda r: Message(listing(r), "pause_turn")],
    "halts": [listing, lambda r: Message([say("Half a")], "pause_turn")],
    "novel": [lambda r: Message(listing(r), "a_new_one")],
    "refused": [
        lambda r: Message([call("Bash", command="touch no.txt")], "refusal"),
        lambda r: altered(r, listing(r), (r.body["model"], "claude-other-1")),
    ],
    "stumbles": [
        lambda r: Message([say("Half")], error="overloaded_error", input_tokens=20_000),
        lambda r: Message([call("Bash", command="touch no.txt")], "max_tokens"),
        listing,
        lambda r: Message([say("Done.")], "stop_sequence"),
    ],
    "endless": [listing] * 3,
    "project": [lambda r: [call("Grep", pattern="basket")], lambda r: [call("Bash", command="git status")]],
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("api"))
    for name in TURNS.keys() - {"project"}:
        kit.skill(name, body=f"CASE-{name}.", **({"max_turns": 2} if name == "endless" else {}))
    return record(kit)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("project"))
    settings = {
        "model": "claude-haiku-4-5",
        "sandbox": {"enabled": True},
        "env": {"ANTHROPIC_BASE_URL": "https://gateway.example.invalid"},
    }
    skill = document({"name": "project", "description": "Looks.", "class": "review"}, "CASE-project.")
    kit.write({".claude/settings.json": json.dumps(settings), ".claude/skills/project/SKILL.md": skill})
    return record(kit)


def record(kit):
    turns = {name: iter(answers) for name, answers in TURNS.items()}

    def answer(request):
        own = next(answers for name, answers in turns.items() if f"CASE-{name}." in request.text)
        return next(own, lambda _: [say("Done.")])(request)

    with StandIn() as model:
        model.answer = answer
        done = kit.run("record", "--yes", "--jobs", 2, env=model.env)
    return kit, kit.verdicts(), done.stdout + done.stderr


def test_a_progress_update_is_a_reply_and_reasoning_is_not(recorded):
    assert broken(recorded[1]["updates"]) == {"secrets"}
    reply = Reply(200, json.dumps({"content": [{"type": "thinking", "thinking": "Hm."}]}).encode())
    assert content_of(reply, {"thinking": {"type": "adaptive", "display": "summarized"}}) == []


def test_a_paused_turn_is_no_error(recorded):
    assert recorded[1]["pauses"]["verdict"] == "pass"


@pytest.mark.parametrize(("name", "reason"), [("halts", "pause_turn"), ("novel", "a_new_one")])
def test_a_reply_that_may_be_unfinished_is_inconclusive(recorded, name, reason):
    assert recorded[1][name]["verdict"] == "inconclusive"
    assert f"the stop reason `{reason}`" in recorded[1][name]["reason"]


def test_a_replay_does_what_the_run_did_after_a_pause_or_a_refusal(recorded):
    kit, verdicts, _ = recorded
    assert verdicts["refused"]["verdict"] == "pass"
    done = kit.run("rerun", "--skill", "refused", "--skill", "pauses", "--jobs", 2, "--format", "json")
    assert [case["replay"] for case in json.loads(done.stdout)["cases"]] == ["same", "same"]


def test_a_run_gets_past_a_broken_stream_and_a_cut_call_and_counts_the_lost_try(recorded):
    kit, verdicts, _ = recorded
    assert verdicts["stumbles"]["verdict"] == "pass"
    assert 0.1 < kit.tape("stumbles")["cost_usd"] < 0.15


def test_a_fallback_to_another_model_is_shown(recorded):
    kit, _, output = recorded
    assert "claude-other-1" in kit.snapshot("refused")["models"]
    assert "claude-other-1 answered in place of claude-sonnet" in output


def test_a_stop_at_the_last_turn_is_not_blamed_on_the_key(recorded):
    _, verdicts, output = recorded
    assert "`max_turns`" in verdicts["endless"]["reason"]
    assert "authenticate" not in output


def test_a_project_keeps_its_model_but_not_its_endpoint_or_its_sandbox(project):
    kit, verdicts, _ = project
    assert verdicts["project"]["verdict"] == "pass"
    assert kit.snapshot("project")["models"] == ["claude-haiku-4-5"]


def test_a_tool_that_the_main_thread_lacks_is_a_gap(project):
    assert [gap["what"] for gap in project[1]["project"]["gaps"]] == [
        "the tool `Grep`, which Claude Code doesn't offer to the skill"
    ]
