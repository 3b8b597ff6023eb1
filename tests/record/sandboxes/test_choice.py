"""Choosing a sandbox, its self-test, and running without one. Each engine here is a script of the test's own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest
from support.kit import processes_with, wait_until
from support.standin import KEY, call, say

from harness import record_toolkit
from harness.errors import HarnessError
from harness.record.sandboxes.choice import Host, choose_sandbox, self_test
from harness.spec.config import Record
from harness.world.layout import Layout


@pytest.fixture
def only(tmp_path, monkeypatch):
    """Leaves these scripts on PATH, and nothing else."""

    def install(**scripts):
        (folder := tmp_path / "bin").mkdir()
        for name, text in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    return install


def docker(facts):
    image = '[{"Id": "sha256:1", "Config": {"Env": ["PATH=/go/bin:/bin"]}}]'
    return f"case $1 in info) echo '{facts}';; image) echo '{image}';; esac"


@pytest.mark.parametrize(
    ("facts", "user", "shares_kernel"),
    [
        ("Ubuntu [name=seccomp]", f"{os.getuid()}:{os.getgid()}", True),
        ("Ubuntu [name=rootless]", "0:0", True),
        ("Docker Desktop []", f"{os.getuid()}:{os.getgid()}", False),
    ],
)
def test_without_bubblewrap_auto_takes_the_engine_that_answers(only, tmp_path, monkeypatch, facts, user, shares_kernel):
    only(podman="exit 125", docker=docker(facts))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    sandbox = choose_sandbox("auto", tmp_path, Record(), tmp_path)
    entrance = sandbox.enter(Layout(tmp_path), tmp_path / "claude", tmp_path / "gate", ())
    assert (sandbox.engine.name, sandbox.shares_kernel, str(entrance.path[0])) == ("docker", shares_kernel, "/go/bin")
    started = (tmp_path / "container.json").read_text()
    assert f'"--user", "{user}"' in started and "keep-id" not in started and KEY not in started
    assert (":/sandbox/claude:" in started) == shares_kernel


@pytest.mark.parametrize(
    ("scripts", "choice", "words"),
    [
        ({}, "container", "needs Podman or Docker"),
        ({"docker": docker("")}, "bubblewrap", "Install the package"),
        ({"docker": "echo no daemon >&2"}, "auto", "no daemon\nStart it"),
        ({"docker": "echo no daemon >&2; exit 1"}, "auto", "no daemon\nStart it"),
    ],
)
def test_what_is_missing_is_named(only, tmp_path, scripts, choice, words):
    only(**scripts)
    with pytest.raises(HarnessError, match=words):
        choose_sandbox(choice, tmp_path, Record(), tmp_path)


@pytest.mark.parametrize("wrong", ["docker", "", True, False])
def test_the_api_takes_only_the_name_of_a_sandbox(tmp_path, wrong):
    with pytest.raises(HarnessError, match=f"`{wrong}` is no sandbox"):
        record_toolkit(tmp_path, scripted=True, sandbox=wrong)


def test_the_self_test_catches_a_sandbox_that_leaks_or_lacks_the_gateway(tmp_path):
    class Leaky(Host):
        isolates = True

    class Deaf(Host):
        def enter(self, *arguments):
            return replace(super().enter(*arguments), gateway=tmp_path / "nothing")

    with pytest.raises(HarnessError, match=r"connect to a port.*read a file.*write a file"):
        self_test(Leaky(), tmp_path)
    with pytest.raises(HarnessError, match="couldn't reach the gateway"):
        self_test(Deaf(), tmp_path)


@pytest.mark.sandbox
def test_a_dry_run_tries_the_sandbox_as_a_run_would_and_names_the_credential(kit, model, tmp_path):
    kit.skill("look")
    ready = kit.run("record", "--dry-run", env=model.env).stdout
    assert "bubblewrap, which passed" in ready and "ANTHROPIC_API_KEY" in ready and KEY not in ready
    refusal = """case "$*" in *--hostname*) echo "Can't set hostname" >&2; exit 1;; esac"""
    (tmp_path / "bwrap").write_text(f'#!/bin/sh\n{refusal}\nexec {shutil.which("bwrap")} "$@"\n')
    (tmp_path / "bwrap").chmod(0o755)
    done = kit.run("record", "--dry-run", env={"PATH": f"{tmp_path}:{kit.env['PATH']}"})
    assert all(words in done.stdout for words in ("Can't set hostname", "--sandbox container", "set ANTHROPIC_API_KEY"))
    assert (done.returncode, model.requests, os.listdir(kit.tmp)) == (0, [], [])


def test_without_a_sandbox_a_write_to_tmp_is_scratch(kit, model):
    kit.skill("look")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        write = call("Write", file_path=f"{folder}/notes.md", content="Notes")
        model.answer = lambda request: [say("Done.") if request.turn else write]
        done = kit.run("record", "--yes", "--sandbox", "none", env=model.env)
        assert (done.returncode, os.listdir(folder)) == (0, ["notes.md"]), done.stdout


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_without_a_sandbox_a_killed_harness_leaves_nothing_running(kit, kill):
    marker = f"601.{os.getpid()}"
    kit.skill("waits", [{"bash": f"sleep {marker}"}])
    with kit.start("record", "--scripted", "--sandbox=none") as harness:
        wait_until(lambda: processes_with(marker))
        kill(harness.pid, signal.SIGKILL)
    wait_until(lambda: not processes_with(marker))


def test_our_python_keeps_its_own_library_path_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{sys.base_prefix}/lib:/somewhere/else")
    (world := Layout(tmp_path)).repo.mkdir()
    entrance = Host().enter(world, tmp_path / "claude", tmp_path / "gate", ())
    seen = subprocess.check_output([*entrance.prefix, "/bin/sh", "-c", "echo $LD_LIBRARY_PATH"], env={}, text=True)
    assert seen.strip() == entrance.variables["LD_LIBRARY_PATH"] == f"{sys.base_prefix}/lib"
