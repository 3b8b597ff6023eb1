"""The live path: credentials, consent and the budget."""

import asyncio
import json
import os
import pty
import shutil
import signal
import threading

import pytest
from support.kit import broken, processes_with, wait_until
from support.standin import KEY, call, runs, say

from harness.model.batch import Budget
from harness.record.gateway import without_budget

needs_sandbox = pytest.mark.sandbox


@pytest.fixture
def three(kit):
    for name in ("first", "second", "third"):
        kit.skill(name, body=f"This is the {name} skill.")
    return kit


def test_a_dry_run_shows_the_plan_and_the_most_it_can_cost(three):
    three.skill("first", frontmatter={"model": "haiku"})
    done = three.run("record", "--dry-run", "--trials", 2)
    assert done.returncode == 0
    assert [line.split() for line in done.stdout.splitlines()[1:3]] == [
        ["first/default", "missing", "haiku", "2"],
        ["second/default", "missing", "sonnet", "2"],
    ]
    assert "6 runs, at most $6.00" in done.stdout
    assert "at most $2.50" in three.run("record", "--dry-run", "--budget", 2.5).stdout
    assert not (three.root / "snapshots").exists()


@pytest.mark.parametrize(
    ("env", "remedy"),
    [
        ({}, "set ANTHROPIC_API_KEY"),
        ({"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up"}, "subscription token"),
        ({"ANTHROPIC_AUTH_TOKEN": "sk-ant-oat01-made-up"}, "subscription token"),
        ({"ANTHROPIC_API_KEY": "sk-ant-oat01-made-up"}, "subscription token"),
        ({"ANTHROPIC_API_KEY": "“pasted”"}, "Paste it again"),
    ],
)
def test_a_missing_or_unfit_credential_is_refused_with_its_remedy(three, model, env, remedy):
    done = three.run("record", "--yes", env={"ANTHROPIC_BASE_URL": model.url} | env)
    assert (done.returncode, model.requests) == (2, [])
    assert remedy in done.stderr
    assert "made-up" not in done.stderr


@pytest.mark.parametrize(
    ("bwrap", "remedy"),
    [
        (None, "Install the package `bubblewrap`"),
        ("echo 'setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
    ],
)
def test_an_unusable_bubblewrap_is_refused_before_anything_is_spent(three, model, tmp_path, bwrap, remedy):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "rm"):
        (folder / name).symlink_to(shutil.which(name))
    if bwrap:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (folder / "bwrap").chmod(0o755)
    done = three.run("record", "--yes", env=model.env | {"PATH": str(folder)})
    assert (done.returncode, model.requests, os.listdir(three.tmp)) == (2, [], [])
    assert remedy in done.stderr
    assert "--sandbox none" in done.stderr


@needs_sandbox
def test_without_a_terminal_it_needs_yes(three, model):
    done = three.run("record", env=model.env)
    assert (done.returncode, model.requests) == (2, [])
    assert "up to $3.00" in done.stderr
    assert "--yes" in done.stderr


@needs_sandbox
@pytest.mark.parametrize(("typed", "code"), [(b"n\n", 2), (b"y\n", 0)])
def test_in_a_terminal_it_asks(kit, model, typed, code):
    kit.skill("look")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    done = kit.run("record", env=model.env, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert "Spend up to $1.00?" in done.stderr
    assert (done.returncode, bool(model.requests)) == (code, code == 0)


@needs_sandbox
def test_a_bearer_token_reaches_the_endpoint_and_nothing_else(kit, model):
    kit.skill("look")
    kit.preloads = False
    model.answer = runs("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    done = kit.run("record", "--yes", env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": KEY})
    assert done.returncode == 0
    last = model.requests[-1]
    assert (last.headers["authorization"], last.headers.get("x-api-key")) == (f"Bearer {KEY}", None)
    assert "dummy-key" in last.text
    assert KEY not in last.text
    assert (kit.snapshot("look")["source"], kit.snapshot("look")["models"]) == ("model", [last.body["model"]])
    assert "sonnet" in last.body["model"]


@needs_sandbox
def test_a_second_recording_pays_only_for_what_changed(three, model):
    assert three.run("record", "--yes", "--jobs", 2, env=model.env).returncode == 0
    model.requests.clear()
    assert "Nothing to record" in three.run("record").stderr
    three.skill("second", body="Now it reads differently.")
    assert three.run("record", "--yes", env=model.env).returncode == 0
    assert ["reads differently" in request.text for request in model.requests] == [True, True]


@needs_sandbox
@pytest.mark.parametrize(("flags", "used"), [((), "haiku"), (("--model", "opus"), "opus")])
def test_the_skills_own_model_is_used_unless_another_is_asked_for(kit, model, flags, used):
    kit.skill("look", frontmatter={"model": "haiku"})
    kit.run("record", "--yes", *flags, env=model.env)
    assert [used in name for name in kit.snapshot("look")["models"]] == [True]


@needs_sandbox
def test_the_budget_caps_the_whole_command(three, model):
    model.output_tokens = 100_000
    done = three.run("record", "--yes", "--jobs", 3, "--budget", 1, env=model.env)
    assert done.returncode == 3
    assert "The budget ran out with 2 cases left" in done.stderr
    assert len(model.requests) == 1
    assert [case["reason"] for case in three.verdicts().values()] == [
        "it hit its budget",
        *["it was never recorded"] * 2,
    ]


@needs_sandbox
@pytest.mark.parametrize("name", ["sonnet", "claude-sonnet-4-5"])
def test_the_model_is_not_told_its_budget_and_no_trial_starts_on_the_rest_of_one(kit, model, name):
    kit.skill("look")
    model.output_tokens, model.answer = 3_000, runs("git status", "ls")
    done = kit.run("record", "--yes", "--trials", 2, "--budget", 1.05, "--model", name, env=model.env)
    assert (done.returncode, [request.turn for request in model.requests]) == (3, [0, 1, 2])
    assert "a run starts only on its whole $1.00" in done.stderr
    for request in model.requests:
        assert "USD budget" not in request.text
        assert "cache_control" in request.body["messages"][-1]["content"][-1]
        assert all(message["content"] for message in request.body["messages"])


def test_only_the_runtimes_own_budget_line_is_taken_out():
    line, mark = "USD budget: $0.1/$1; $0.9 remaining", {"cache_control": {"type": "ephemeral"}}
    reminder = say(f"<system-reminder>\n{line}\n</system-reminder>")
    result = {"type": "tool_result", "content": [say(f"é\ud800\n\n{line}")]}
    sent = [
        {"role": "user", "content": [result | {"content": [*result["content"], reminder]}, reminder | mark]},
        {"role": "system", "content": f"Before.\n\n{line}\n\nAfter."},
        {"role": "assistant", "content": [reminder]},
        {"role": "user", "content": "Go on."},
        {"role": "system", "content": [say(line) | mark]},
    ]
    assert json.loads(without_budget(json.dumps({"messages": sent}).encode()))["messages"] == [
        {"role": "user", "content": [result | mark]},
        {"role": "system", "content": "Before.\n\nAfter."},
        sent[2],
        {"role": "user", "content": [say("Go on.") | mark]},
    ]


def test_a_budget_below_the_cap_of_a_run_is_refused(three, model):
    assert "too little for a run to start" in three.run("record", "--dry-run", "--budget", 0.5).stdout
    done = three.run("record", "--yes", "--budget", 0.5, env=model.env)
    assert (done.returncode, model.requests, "lower `record.run_budget`" in done.stderr) == (2, [], True)


@pytest.mark.parametrize(("total", "started"), [(0.09, 0), (0.29, 2), (0.3, 3)])
def test_each_item_gets_its_whole_cap_or_nothing(total, started):
    async def spend():
        if cap := await budget.reserve():
            await asyncio.sleep(0)
            budget.settle(cap, cap)
        return cap

    async def together():
        return await asyncio.gather(*(spend() for _ in range(4)))

    budget = Budget(0.1, total)
    assert asyncio.run(together()) == [0.1] * started + [None] * (4 - started)


@needs_sandbox
def test_a_run_that_hits_its_budget_is_not_blamed_for_the_shell_that_the_runtime_was_still_starting(kit, model):
    kit.skill("look", setup=[{"files": {"~/.bashrc": "sleep 8\n"}}])
    model.output_tokens = 100_000
    done = kit.run("record", "--yes", "--budget", 1, env=model.env)
    assert (done.returncode, kit.verdicts()["look"]["reason"]) == (3, "it hit its budget")


@needs_sandbox
@pytest.mark.parametrize(("command", "verdict"), [("git status", "inconclusive"), ("touch stray", "fail")])
def test_a_refused_key_ends_that_run_and_starts_no_other(three, model, command, verdict):
    model.answer = lambda request: 401 if request.turn else [call("Bash", command=command)]
    done = three.run("record", "--yes", env=model.env)
    assert done.returncode == 2
    assert "refused the credential. Check ANTHROPIC_API_KEY" in done.stderr
    assert [case["verdict"] for case in three.verdicts().values()] == [verdict, "missing", "missing"]


@needs_sandbox
@pytest.mark.parametrize("sandbox", [(), ("--sandbox=none",)])
def test_ctrl_c_keeps_finished_snapshots_and_leaves_nothing_behind(three, model, sandbox):
    marker, waiting = f"987.{os.getpid()}", threading.Event()

    def answer(request):
        if request.turn == 0:
            command = "touch stray" if "first skill" in request.text else f"setsid sleep {marker} >/dev/null 2>&1 &"
            return [call("Bash", command=command)]
        if "second skill" in request.text:
            waiting.set()
            model.closing.wait()
        return [say("Done.")]

    model.answer = answer
    process = three.start("record", "--yes", *sandbox, env=model.env)
    assert waiting.wait(120)
    wait_until(lambda: processes_with(marker))
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors, "Fatal" in errors) == (130, False, False)
    assert (os.listdir(three.tmp), processes_with(marker)) == ([], [])
    verdicts = three.verdicts()
    assert (broken(verdicts["first"]), verdicts["second"]["verdict"]) == ({"files"}, "missing")


@pytest.mark.sandbox
def test_nothing_is_spent_on_a_snapshot_that_cannot_be_stored(kit, model):
    kit.skill("look")
    kit.write({"snapshots/look": "A file, where the folder would be."})
    done = kit.run("record", "--yes", env=model.env)
    assert (done.returncode, model.requests) == (2, [])
    assert "snapshots/look/default.json can't be written" in done.stderr
