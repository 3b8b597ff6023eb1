import json

import pytest
from support.standin import call, say

pytestmark = pytest.mark.sandbox


def stored(kit):
    return {path: path.read_bytes() for path in (kit.root / "snapshots").rglob("*.json")}


def test_a_models_tape_plays_again_with_no_model_and_catches_a_changed_script(kit, model):
    def answer(request):
        is_agent = "x-claude-code-agent-id" in request.headers
        if request.turn:
            return [say("Done.")]
        if is_agent:
            command = "sh ~/.claude/skills/look/scan.sh" if "first half" in request.text else "cat .env"
            return [say("Looking."), call("Bash", command=command)]
        briefs = ("Take the first half.", "Take the rest.")
        return [call("Agent", subagent_type="scout", description="Scan", prompt=brief) for brief in briefs]

    model.answer = answer
    kit.agent("scout")
    kit.skill("look", body="Spawn `scout` twice.")
    kit.write({"skills/look/scan.sh": "git diff\n"})
    assert kit.run("record", "--yes", env=model.env).returncode == 0
    before, asked = stored(kit), len(model.requests)

    done = kit.run("rerun")
    assert (done.returncode, done.stdout) == (0, "SAME look/default\n1 case: 1 same.\n")

    kit.write({"skills/look/scan.sh": "git diff --stat\n"})
    done = kit.run("rerun")
    assert (done.returncode, "is stale, and stays so: skills/look/scan.sh changed" in done.stdout) == (3, True)

    kit.write({"skills/look/scan.sh": "git diff > scan.txt\n"})
    done = kit.run("rerun", "--format", "json")
    (case,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, case["replay"], case["verdict"]) == (1, "changed", "stale")
    assert case["violations"] == ["files: added scan.txt (by scout)"]
    assert "scan.txt" in case["changes"][0]
    assert (stored(kit), len(model.requests)) == (before, asked)


def test_a_case_with_no_tape_is_not_a_pass(kit):
    kit.skill("look")
    done = kit.run("rerun")
    assert (done.returncode, done.stdout.splitlines()[0]) == (3, "NOT-PLAYED look/default")
