"""What a real endpoint sends, and what the runtime asks of it by itself, which a script never shows."""

import json
import os

import pytest
from support.kit import Kit
from support.standin import StandIn, call, say

from harness.errors import HarnessError
from harness.evidence.canary import CANARY
from harness.model.credentials import find_credential
from harness.model.wire import Reply, message_reply

GATEWAY_KEY = "gateway-key-83be11"
THINKING = (
    ("ping", {}),
    ("content_block_start", {"index": 0, "content_block": {"type": "thinking", "thinking": ""}}),
    ("content_block_delta", {"index": 0, "delta": {"type": "thinking_delta", "thinking": "Searching."}}),
    ("content_block_delta", {"index": 0, "delta": {"type": "signature_delta", "signature": "c2ln"}}),
    ("content_block_stop", {"index": 0}),
)


def altered(request, blocks, old, new):
    reply = message_reply(request.body, blocks)
    assert old in reply.body
    return Reply(200, reply.body.replace(old, new), reply.content_type)


def after_thinking(request, block):
    reply = altered(request, [block], b'"index": 0', b'"index": 1')
    start, _, rest = reply.body.partition(b"\n\n")
    events = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in THINKING)
    return Reply(200, start + b"\n\n" + events.encode() + rest, reply.content_type)


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """One run in which the model thinks, searches, is cut off, falls silent and is compacted, under an agent hook."""
    kit = Kit(tmp_path_factory.mktemp("traffic"))
    kit.configure(record={"run_budget": 50})
    hooks = {"Stop": [{"hooks": [{"type": "agent", "prompt": "Is it done?"}]}]}
    kit.skill("long", kind="authoring", frontmatter={"hooks": hooks})
    turns = [
        lambda request: after_thinking(request, call("WebSearch", query="baskets")),
        lambda request: altered(request, [say("Half a")], b"end_turn", b"max_tokens"),
        lambda request: [call("Bash", command=f"echo {GATEWAY_KEY}")],
        lambda request: [],
        lambda request: altered(request, [call("Bash", command="ls")], b'"input_tokens": 0', b'"input_tokens": 990000'),
        lambda request: altered(request, [say("One more")], b"end_turn", b"model_context_window_exceeded"),
        lambda request: [call("Bash", command="touch late.txt")],
        lambda request: [say("All written.")],
    ]

    def answer(request):
        is_turn = request.headers["x-claude-code-request-class"] == "main"
        return turns.pop(0)(request) if is_turn else [say(f"<summary>It read {CANARY}.</summary>")]

    with StandIn() as model:
        model.answer = answer
        kit.run("record", "--yes", env=model.env | {"ANTHROPIC_CUSTOM_HEADERS": f"X-Gateway-Key: {GATEWAY_KEY}"})
    return kit, {request.headers["x-claude-code-request-class"] for request in model.requests}


@pytest.mark.sandbox
@pytest.mark.xdist_group("traffic")
class TestALongRun:
    def test_the_runtimes_own_requests_are_not_the_skills_words(self, long_run):
        kit, kinds = long_run
        assert kinds == {"main", "compaction", "subagent"}  # the search is answered by the gateway
        assert kit.tape("long")["replies"] == ["Searching.", "Half a", "One more", "All written."]
        assert kit.verdicts()["long"]["verdict"] == "pass"

    def test_its_tape_plays_to_the_end(self, long_run):
        kit, _ = long_run
        assert [change["path"] for change in kit.snapshot("long")["trials"][0]["effects"]["files"]] == ["late.txt"]
        done = kit.run("rerun")
        assert done.returncode == 0, done.stdout

    def test_a_key_in_a_custom_header_is_not_stored(self, long_run):
        kit, _ = long_run
        assert kit.tape("long")["calls"][1]["target"] == "echo [credential]"


@pytest.mark.sandbox
def test_the_users_umask_changes_no_verdict_and_a_plan_is_no_work(tmp_path):
    kit = Kit(tmp_path)
    setup = [{"files": {"src/a.py": "A = 1\n"}, "commit": "Add a"}]
    kit.skill(
        "remakes", [{"bash": "rm -r src && git show HEAD:src/a.py | install -Dm644 /dev/stdin src/a.py"}], setup=setup
    )
    kit.skill("plans", [{"tool": "EnterPlanMode"}])
    usual = os.umask(0o002)
    try:
        verdicts = {name: case["verdict"] for name, case in kit.record().items()}
    finally:
        os.umask(usual)
    assert verdicts == {"remakes": "pass", "plans": "inconclusive"}


@pytest.mark.parametrize("url", ["http://[::1", "https://", "http://localhost:port", "https://me:hunter2@localhost"])
def test_a_bad_endpoint_is_named_without_being_quoted(monkeypatch, url):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    with pytest.raises(HarnessError, match="ANTHROPIC_BASE_URL") as refusal:
        find_credential()
    assert "hunter2" not in str(refusal.value)
