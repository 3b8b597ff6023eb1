"""Whole recordings in Podman. scripts/with_podman.sh sets it up."""

import json
import os
import shutil
import signal
import subprocess
import zipfile
from importlib.metadata import version

import pytest
from support.kit import CONTAINER_BASE, processes_with, wait_until, write_call
from support.standin import KEY, runs

from harness.record.runtimes.launcher import bundled_runtime

pytestmark = pytest.mark.container


def podman(*arguments):
    return subprocess.run(["podman", *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def containers_of(kit):
    listed = json.loads(podman("ps", "--all", "--format=json", "--filter=label=skill-harness"))
    return [found["Id"] for found in listed if os.path.exists(kit.tmp / found["Labels"]["skill-harness"])]


@pytest.fixture
def kit(kit):
    kit.configure(record={"image": CONTAINER_BASE, "engine": "podman"})
    return kit


def test_it_gives_the_snapshots_that_bubblewrap_gives(kit):
    kit.write({"skills/ships/notes.md": "Notes."})
    kit.skill("ships", [{"bash": "cat /sandbox/toolkit/skills/ships/notes.md; git commit -qam x && git push -q"}])
    litter = "touch ../a ~/b /tmp/c /var/tmp/d; npm publish; command -v make || touch no-make; setsid sleep 60 &"
    kit.skill("litters", [{"bash": litter}, write_call("/sandbox/repo/new.txt")], hide=["make"])
    kit.skill(
        "lists", [{"bash": "gh issue list | grep Crash > found"}], github={"issues": [{"number": 1, "title": "Crash"}]}
    )
    found = {}
    for name in ("bubblewrap", "container"):
        kit.record("--sandbox", name, "--forget")
        found[name] = [
            (kit.snapshot(key)["trials"], kit.tape(key).get("opened")) for key in ("ships", "litters", "lists")
        ]
    assert found["container"] == found["bubblewrap"]
    assert {"programs", "opens", "outside"} <= set(found["container"][0][0][0]["outcome"]["watched"])
    assert "no-make" in json.dumps(found["container"][1]) and "found" in json.dumps(found["container"][2])
    assert os.listdir(kit.tmp) == []
    plan = kit.run("record", "--dry-run", "--sandbox", "container").stdout
    assert "a container of podman" in plan and "passed its self-test" in plan and "/bin/gh" in plan


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_container_holds_no_credential_and_goes_with_the_harness(kit, model, number):
    marker = f"600.{os.getpid()}"
    kit.skill("waits")
    model.answer = runs(f"sleep {marker}")
    with kit.start("record", "--yes", "--sandbox", "container", env=model.env) as harness:
        wait_until(lambda: processes_with(marker))
        *_, container = ours = containers_of(kit)
        facts = podman("inspect", container)
        facts += podman("image", "inspect", json.loads(facts)[0]["Image"])
        facts += subprocess.run(["ps", "-u", str(os.getuid()), "ww"], capture_output=True, text=True).stdout
        os.killpg(harness.pid, number)
    assert KEY not in facts and "gate:" not in facts

    def is_gone():
        return not set(ours) & set(podman("ps", "--all", "--quiet", "--no-trunc").split())

    if number == signal.SIGKILL:
        wait_until(is_gone)
    assert is_gone() and not processes_with(marker)


def test_in_a_virtual_machine_the_image_fetches_the_runtime_and_opens_are_not_watched(kit, tmp_path):
    """The engine says that it is remote, and the base's pip has a wheel whose runtime starts the real one."""
    sdk, context, folder = version("claude-agent-sdk"), tmp_path / "context", tmp_path / "bin"
    context.mkdir(), folder.mkdir()
    with zipfile.ZipFile(context / f"claude_agent_sdk-{sdk}-py3-none-any.whl", "w") as wheel:
        facts = f"claude_agent_sdk-{sdk}.dist-info"
        wheel.writestr("claude_agent_sdk/_bundled/claude", f'#!/bin/sh\nexec {bundled_runtime()} "$@"\n')
        wheel.writestr(f"{facts}/METADATA", f"Metadata-Version: 2.1\nName: claude-agent-sdk\nVersion: {sdk}\n")
        wheel.writestr(f"{facts}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{facts}/RECORD", "")
    lines = f"FROM {CONTAINER_BASE}\nCOPY *.whl /wheels/\nENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels OWN=from-the-base\n"
    (context / "Containerfile").write_text(lines)
    podman("build", "--tag", "localhost/skill-harness-remote", context)
    (folder / "podman").write_text(f'#!/bin/sh\n[ $1 = info ] && echo true || exec {shutil.which("podman")} "$@"\n')
    (folder / "podman").chmod(0o755)
    kit.configure(record={"image": "localhost/skill-harness-remote", "bind": [str(bundled_runtime())]})
    kit.skill("look", [{"bash": "touch $OWN; ls /sandbox/claude || touch not-mounted"}])
    kit.record("--sandbox", "container", env={"PATH": f"{folder}:{kit.env['PATH']}"})
    (trial,) = kit.snapshot("look")["trials"]
    assert [file["path"] for file in trial["effects"]["files"]] == ["from-the-base", "not-mounted"]
    assert "programs" in trial["outcome"]["watched"] and "opens" not in trial["outcome"]["watched"]
