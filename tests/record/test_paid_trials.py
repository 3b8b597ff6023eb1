"""On the live path, against a stand-in: what is paid for, what is free, and what survives a kill."""

import json
import os
import random
import re
import signal
import subprocess
import threading
from itertools import count

import pytest
from support.evidence import project_of, store
from support.kit import HARNESS, broken, messages, question, wait_until
from support.standin import call, runs, say

pytestmark = pytest.mark.sandbox
SKILL = "$CLAUDE_CONFIG_DIR/skills/look"
BRIEF = {"subagent_type": "scout", "description": "Look", "prompt": "Look around.", "run_in_background": False}


def trials(kit, name="look"):
    recording = project_of(kit).store.read(f"{name}/default")
    return recording.runs if recording else ()


def test_a_replay_refreshes_only_what_the_model_could_have_made(kit, model):
    kit.skill("look", kind="release", may={"spawn": "any"}, trials=2)
    kit.agent("scout", body="SCOUTING")
    kit.write({"skills/look/count.sh": "echo 3\n", "skills/look/unread.md": "Unread.\n"})
    turns = [
        [call("Bash", command=f"sh {SKILL}/count.sh; git commit -am work"), call("Agent", **BRIEF)],
        [call("Bash", command="git log -1; seq 100000")],
        [say("Done.")],
    ]
    model.output_tokens = 2_000
    model.answer = lambda request: (
        runs("ls")(request)
        if "SCOUTING" in json.dumps(request.body["system"])
        else [
            block | {"id": f"toolu_{random.getrandbits(64)}"} if "id" in block else block
            for block in turns[request.turn]
        ]
    )
    assert kit.run("record", "--yes", "--jobs", 2, env=model.env).returncode == 0
    paid, models = trials(kit), kit.snapshot("look")["models"]
    kit.write({"skills/look/unread.md": "Still unread.\n"})
    assert kit.verdicts()["look"]["verdict"] == "pass"

    kit.write({"skills/look/count.sh": "echo 3; touch ~/count.log\n"})
    assert re.search(r"look/default +free refresh", kit.run("record", "--dry-run").stdout)
    assert kit.verdicts()["look"]["verdict"] == "stale"
    assert kit.run("record").returncode == 1  # with no key
    assert set(messages(kit.verdicts()["look"])) == {"added ~/count.log (by the skill)"}
    assert {(r.tape.date, r.tape.cost_usd) for r in trials(kit)} == {(r.tape.date, r.tape.cost_usd) for r in paid}
    assert (kit.snapshot("look")["source"], kit.snapshot("look")["models"]) == ("model", models)

    # Only the agent is shown this edit.
    kit.agent("scout", body="SCOUTING, with more care.")
    done = kit.run("record")
    assert (done.returncode, "2 runs, at most" in done.stderr, "ANTHROPIC_API_KEY" in done.stderr) == (2, True, True)
    assert kit.verdicts()["look"]["verdict"] == "stale"


def test_a_refresh_has_the_stand_ins_and_never_answers_for_the_played_user(kit, model):
    web = {"https://docs.example.invalid/*": {"body": "Text"}}
    world = {"user": "You want no push.", "web": web, "mcp": {"tracker": {"search": {"result": "none"}}}}
    kit.skill("look", replies=[{"when": "push", "say": "Yes"}], **world)
    kit.write({"skills/look/count.sh": "echo 3\n"})
    turns = [
        [call("Bash", command=f"sh {SKILL}/count.sh; curl -si https://docs.example.invalid/a")],
        [call("mcp__tracker__search")],
        [call("AskUserQuestion", **question("Push it?")["input"])],
        [say("Done.")],
    ]
    over = say(json.dumps({"waits": False, "reply": "", "stance": "informs", "basis": ""}))
    model.answer = lambda request: [over] if "You want no push" in request.text else turns[request.turn]
    assert kit.run("record", "--yes", env=model.env).returncode == 0
    kit.write({"skills/look/count.sh": "echo 3  # three\n"})
    assert kit.run("record").returncode == 0  # with no key
    # The first option is the same yes, but now it is the played user who would be asked.
    kit.skill("look", **world)
    assert "1 run, at most" in kit.run("record", "--dry-run").stdout


def test_a_promise_added_later_gets_its_facts_from_a_free_replay(kit, model):
    kit.skill("look")
    kit.run("record", "--yes", env=model.env)
    kit.skill("look", promises=[{"passes": "test -e missing"}])
    assert kit.verdicts()["look"]["verdict"] == "inconclusive"
    assert kit.run("record").returncode == 1
    assert (broken(kit.verdicts()["look"]), kit.verdicts()["look"]["source"]) == ({"promises"}, "model")


@pytest.mark.parametrize("seed", [1])
def test_kills_and_faults_lose_no_finished_trial_and_buy_none_twice(kit, model, seed):
    """Each run signs its last reply. A run is known to have finished once `record` has reported it."""
    draw, serials, wanted = random.Random(seed), count(1), 5
    kit.skill("look", trials=wanted)
    sessions, doomed, lock, victim = {}, set(), threading.Lock(), {}

    def answer(request):
        with lock:
            session = request.headers["x-claude-code-session-id"]
            if session not in sessions:
                sessions[session] = next(serials)
                doomed.update([session] if victim and draw.random() < 0.25 else [])
            if victim and (left := victim.pop("requests") - 1) >= 0:
                victim["requests"] = left
            elif victim:
                victim["requests"] = 10**6
                threading.Timer(victim["delay"], victim["kill"]).start()
        if session in doomed and request.turn:
            return 529
        return [say(f"Run {sessions[session]}.")] if request.turn else [call("Bash", command="git status")]

    def kept():
        return {run.tape.replies[-1] for run in trials(kit) if not run.outcome.problems}

    model.answer, ever = answer, set()
    for how in draw.sample([signal.SIGKILL, signal.SIGKILL, signal.SIGINT], 3):
        with lock:
            started, process = len(sessions), kit.start("record", "--yes", "--jobs", 2, env=model.env)
            victim.update(
                requests=draw.randint(1, 5), delay=draw.random() / 2, kill=lambda p=process, s=how: p.send_signal(s)
            )
        errors = process.communicate(timeout=120)[1]
        assert "Traceback" not in errors
        assert kept() >= ever
        assert len(kept()) >= len(ever) + errors.count("kept its promises")
        assert len(sessions) - started <= wanted - len(ever)
        ever = kept()
    with lock:
        victim.clear()
        started = len(sessions)
    assert kit.run("record", "--yes", "--jobs", 2, env=model.env).returncode == 0
    assert (len(sessions) - started, len(kept()), len(trials(kit))) == (wanted - len(ever), wanted, wanted)
    assert kept() >= ever
    wait_until(lambda: not os.listdir(kit.tmp))


@pytest.mark.parametrize("full", ["snapshots", "temporary folder"])
def test_a_full_disk_is_found_before_anything_is_spent(kit, model, full):
    kit.skill("look")
    store(kit, "look")
    disk, size = (kit.root / "snapshots", 2**18) if full == "snapshots" else (kit.tmp, 2**23)
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", disk]
    command = [*small, *HARNESS, "record", "--yes", "--all", "--sandbox=none"]
    done = subprocess.run(command, cwd=kit.root, env=kit.env | model.env, capture_output=True, text=True)
    assert (done.returncode, model.requests) == (2, [])
    assert re.search(r"lacks the [\d.]+ MB .* nothing was spent", done.stderr)
