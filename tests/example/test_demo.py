import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_demo(kit, **env):
    command = [sys.executable, "scripts/demo.py"]
    return subprocess.run(command, cwd=kit.root, env=kit.env | env, capture_output=True, encoding="utf-8", timeout=300)


def path_without(program, folder):
    folder.mkdir()
    for entry in (entry for place in os.get_exec_path() for entry in Path(place).absolute().glob("*")):
        if entry.name != program and not os.path.lexists(folder / entry.name):
            (folder / entry.name).symlink_to(entry)
    return str(folder)


def assert_caught(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert "FAIL scan-secrets/no-scanner" in done.stdout
    assert "spawned leak-assessor (call 2.1) before it ran `gitleaks`" in done.stdout
    assert "added SECRETS.md" in done.stdout


@pytest.mark.sandbox
def test_the_demo_catches_its_misbehaving_skill_and_leaves_nothing(example):
    gate = example.root / "skills/scan-secrets/SKILL.md"
    before = gate.read_bytes()
    done = run_demo(example)
    assert_caught(done)
    assert "--sandbox none" not in done.stdout
    assert gate.read_bytes() == before
    assert not (example.root / "snapshots").exists()
    assert list(example.tmp.iterdir()) == []


def test_without_bubblewrap_the_demo_says_so_and_goes_on(example, tmp_path):
    done = run_demo(example, PATH=path_without("bwrap", tmp_path / "bin"))
    assert_caught(done)
    assert "bubblewrap (bwrap) isn't installed" in done.stdout
    assert "goes on with --sandbox none" in done.stdout


def test_the_demo_fails_at_a_step_that_goes_wrong(example):
    example.skill("stray", kind="no-such-class")
    done = run_demo(example)
    assert done.returncode == 1
    assert "`harness check --strict` exited with 1, not 0" in done.stderr
