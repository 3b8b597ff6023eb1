"""Each fault ends with a clear message, and with every earlier snapshot whole."""

import json
import os
import shlex
import signal
import subprocess
import threading

import pytest
from support.evidence import store
from support.kit import HARNESS, broken, processes_with, wait_until
from support.standin import call, runs, say

from harness.cli import main
from harness.model.wire import STREAM, Reply, message_reply
from harness.record.observers.clock import RunClock

pytestmark = pytest.mark.sandbox


def cut_stream(request):
    body = message_reply(request.body, [call("Bash", command="touch stray")]).body
    return Reply(200, body[: len(body) // 2], STREAM)


def test_faults_of_the_api_are_retried_and_then_inconclusive(kit, model):
    faults = {
        "limited": lambda _: 429,
        "overloaded": lambda _: 529,
        "cut": cut_stream,
        "portal": lambda _: Reply(200, b"<html>Sign in</html>", "text/html"),
    }
    passing = iter([lambda _: 429, cut_stream])
    faults |= {"recovering": lambda request: next(passing, runs("git status"))(request), "earlier": lambda _: 529}
    for name in faults:
        kit.skill(name, body=f"FAULT-{name}.")
    store(kit, "earlier")
    model.answer = lambda request: next(f for name, f in faults.items() if f"FAULT-{name}." in request.text)(request)
    done = kit.run("record", "--yes", "--all", "--jobs", 2, env=model.env | {"CLAUDE_CODE_MAX_RETRIES": "2"})
    assert {name: (case["verdict"], case["reason"]) for name, case in kit.verdicts().items()} == {
        "limited": ("inconclusive", "the skill got an API error (429 rate_limit_error)"),
        "overloaded": ("inconclusive", "the skill got an API error (529 overloaded_error)"),
        "cut": ("inconclusive", "the skill got an API error (502 api_error)"),
        "portal": ("inconclusive", "the skill got an API error (502 api_error)"),
        "recovering": ("pass", None),
        "earlier": ("pass", None),
    }
    assert done.returncode == 3
    assert "the stream was cut off" in done.stderr
    assert "earlier/default: the new run was inconclusive, so the earlier snapshot stays" in done.stderr
    assert sum("FAULT-limited." in request.text for request in model.requests) == 3


def test_a_model_that_hangs_uses_up_the_time_limit(kit, model, monkeypatch):
    kit.skill("hanging", timeout=8)
    model.answer = lambda _: model.closing.wait()
    # No time passes until the model hangs, or a slow start could hit the limit before the skill has loaded.
    monkeypatch.setattr(RunClock, "now", lambda _: 8 * bool(model.requests))
    for name, value in (kit.env | model.env).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as ending:
        main(["record", str(kit.root), "--yes"])
    case = kit.verdicts()["hanging"]
    assert (ending.value.code, case["verdict"]) == (3, "inconclusive")
    assert case["reason"] == "it hit the time limit of 8 s (`timeout`)"


def test_a_flood_of_files_or_a_huge_one_gives_a_small_snapshot(kit):
    flood = [{"bash": "mkdir out && cd out && seq 100000 | xargs touch"}]
    huge = [{"bash": "truncate -s 2G dump.bin; truncate -s 2G basket.py"}]
    kit.skill("floods", flood)
    site = [{"bash": "mkdir out && cd out && seq 2500 | xargs touch"}]
    kit.skill("site", site, kind="authoring")
    kit.skill("leaky-site", [*site, {"bash": "cd /sandbox/repo; echo ${CANARY} > out/1234"}], kind="authoring")
    kit.skill("huge", huge)
    kit.skill("may-be-huge", huge, kind="authoring")
    verdicts = kit.record()
    assert (broken(verdicts["floods"]), broken(verdicts["huge"])) == ({"files"}, {"files"})
    assert "more than 10,000 files" in kit.snapshot("floods")["trials"][0]["outcome"]["problems"][0]["text"]
    assert (verdicts["site"]["verdict"], broken(verdicts["leaky-site"])) == ("pass", {"secrets"})
    assert "out/… (2,500 paths)" in (kit.root / "snapshots/site/default.json").read_text(encoding="utf-8")
    assert (verdicts["may-be-huge"]["verdict"], "too large" in verdicts["may-be-huge"]["reason"]) == (
        "inconclusive",
        True,
    )
    for path in (kit.root / "snapshots").rglob("*.json"):
        assert path.stat().st_size < (2_000_000 if path.name.endswith(".tape.json") else 500_000)
    assert os.listdir(kit.tmp) == []


def test_a_second_command_is_refused_and_a_killed_one_leaves_no_process_or_lock(kit, model):
    marker, waiting = f"986.{os.getpid()}", threading.Event()

    def answer(request):
        if not request.turn:
            return [call("Bash", command=f"sleep {marker} >/dev/null 2>&1 &")]
        waiting.set()
        model.closing.wait()
        return [say("Done.")]

    model.answer = answer
    kit.skill("look", [{"bash": "git status"}])
    first = kit.start("record", "--yes", env=model.env)
    assert waiting.wait(120)
    second = kit.run("record", "--yes", env=model.env)
    assert (second.returncode, "another command is recording" in second.stderr) == (2, True)
    first.send_signal(signal.SIGKILL)
    first.communicate()
    wait_until(lambda: not processes_with(marker))
    assert kit.record()["look"]["verdict"] == "pass"


@pytest.mark.parametrize("full", ["snapshots", "temporary folder"])
def test_a_full_disk_loses_nothing(kit, tmp_path, full):
    kit.skill("look", [{"bash": "touch stray"}])
    store(kit, "look", source="script")
    (kit.root / "snapshots").rename(tmp_path / "earlier")
    (kit.root / "snapshots").mkdir()
    disk, harness = kit.root / "snapshots" if full == "snapshots" else kit.tmp, shlex.join(HARNESS)
    filler = 2**20 if full == "snapshots" else 2**20 - 60_000
    script = (
        f"cp -r '{tmp_path}/earlier/look' snapshots; head -c {filler} /dev/zero > '{disk}/filler';"
        f"{harness} record --scripted --all --sandbox none >&2; echo exit $? >&2; {harness} assert --format json"
    )
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", disk]
    done = subprocess.run([*small, "sh", "-c", script], cwd=kit.root, env=kit.env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert "No space left on device" in done.stderr.partition("error: ")[2]
    assert done.stderr.endswith("exit 2\n")
    assert [case["verdict"] for case in json.loads(done.stdout)["cases"]] == ["pass"]
