"""What a run sends to a stand-in is behaviour, which the snapshot and `diff` must show."""

from dataclasses import replace

import pytest
from support.evidence import run_with
from support.timelines import TERMS

from harness.evidence.effects import ProgramCall
from harness.evidence.events import Ran, Sent
from harness.evidence.normalise import Noise, normalise
from harness.spec.allowances import May
from harness.verify.contracts.commands import CONTRACT


def test_a_send_is_kept_and_a_read_beside_it_is_not():
    close, post, read = ("mcp__tracker__close",), ("POST", "https://a.invalid/"), ("gh", "pr", "view")
    events = (Sent(argv=close), Sent(argv=post), Ran(name="gh"), Sent(argv=("gh", "pr", "close")))
    run = run_with(commands=tuple(map(ProgramCall, (close, post, read))), tape={"events": events})
    assert {call.argv for call in normalise(run, Noise(acts=lambda _: False)).effects.commands} == {close, post}


@pytest.mark.parametrize(
    ("allowed", "broken"),
    [
        (("POST https://a.invalid/*",), 0),
        (("curl",), 0),
        (("POST https://b.invalid/*",), 1),
        (("curl", "!POST https://a.invalid/*"), 1),
    ],
)
def test_what_curl_sends_is_allowed_by_its_command_or_by_its_request(allowed, broken):
    argv = ("curl", "-d", "x", "https://a.invalid/x")
    events = (Ran(name="curl", arguments=argv[1:]), Sent(name="POST https://a.invalid/x", argv=argv))
    run = run_with(commands=(ProgramCall(argv),), tape={"events": events})
    assert len(list(CONTRACT.judge(run, replace(TERMS, may=May(run=allowed))))) == broken


@pytest.mark.sandbox
def test_an_mcp_server_beside_github_leaves_its_act_and_no_gap(kit):
    world = {"github": {"repository": "acme/calc"}, "mcp": {"tracker": {"close": {"result": "closed", "acts": True}}}}
    kit.skill("closes", [{"tool": "mcp__tracker__close", "input": {}}], may={"run": True}, **world)
    assert kit.record()["closes"]["gaps"] == []
    assert "mcp__tracker__close" in (kit.root / "snapshots/closes/default.json").read_text()
