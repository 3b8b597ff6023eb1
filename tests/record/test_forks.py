"""A skill that a slash command forks can't ask for permission under the SDK, and must be as free as any other."""

import json

import pytest
from support.kit import write_call


@pytest.mark.sandbox
def test_its_calls_run_unless_the_toolkit_stops_them(kit):
    guard = {"type": "command", "command": "if grep -q guarded; then exit 2; fi"}
    settings = {"permissions": {"deny": ["Bash(touch denied)"]}, "hooks": {"PreToolUse": [{"hooks": [guard]}]}}
    kit.write({".claude/settings.json": json.dumps(settings)})
    kit.agent("helper")
    script = [
        *({"bash": f"touch {name}"} for name in ("a", "denied", "guarded")),
        write_call("b"),
        {"agent": "helper", "script": [{"bash": "touch c"}]},
    ]
    promises = [{"never": {"prompted": True}}]
    kit.skill("forks", script, kind=None, frontmatter={"context": "fork"}, promises=promises)
    kit.skill("wipes", [{"bash": "git diff"}, {"bash": "rm -rf ../repo/*"}], frontmatter={"context": "fork"})
    case, wipes = map(kit.record().get, ("forks", "wipes"))
    assert wipes["verdict"] == "inconclusive" and "call 2.1 needed the user's permission" in wipes["reason"]
    assert "permission, and" not in case["reason"]
    assert [change["path"] for change in kit.snapshot("forks")["trials"][0]["effects"]["files"]] == ["a", "b", "c"]
    assert (case["verdict"], [promise["state"] for promise in case["promises"]]) == ("inconclusive", ["unchecked"])
