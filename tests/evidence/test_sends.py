"""What a run sends to a stand-in is behaviour, which the snapshot and `diff` must show."""

import pytest
from support.evidence import run_with

from harness.evidence.effects import ProgramCall
from harness.evidence.events import Ran, Sent
from harness.evidence.normalise import Noise, normalise


def test_a_send_is_kept_and_a_read_beside_it_is_not():
    close, post, read = ("mcp__tracker__close",), ("POST", "https://a.invalid/"), ("gh", "pr", "view")
    events = (Sent(argv=close), Sent(argv=post), Ran(name="gh"), Sent(argv=("gh", "pr", "close")))
    run = run_with(commands=tuple(map(ProgramCall, (close, post, read))), tape={"events": events})
    assert {call.argv for call in normalise(run, Noise(acts=lambda _: False)).effects.commands} == {close, post}


@pytest.mark.sandbox
def test_an_mcp_server_beside_github_leaves_its_act_and_no_gap(kit):
    world = {"github": {"repository": "acme/calc"}, "mcp": {"tracker": {"close": {"result": "closed", "acts": True}}}}
    kit.skill("closes", [{"tool": "mcp__tracker__close", "input": {}}], may={"run": True}, **world)
    assert kit.record()["closes"]["gaps"] == []
    assert "mcp__tracker__close" in (kit.root / "snapshots/closes/default.json").read_text()
