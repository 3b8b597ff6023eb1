import json
import subprocess
import sys

import pytest


def report_of(entry_point, *arguments, root):
    command = [sys.executable, entry_point, "--format", "json", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8", timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def snapshots_in(root):
    paths = (path for path in root.glob("snapshots/*/*.json") if not path.name.endswith(".tape.json"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def test_the_example_checks_clean(pytestconfig):
    root = pytestconfig.rootpath
    report = report_of("check.py", "--strict", root=root)
    assert report["findings"] == []
    assert report["checked"]["skills"] == len(list(root.glob("skills/*/SKILL.md"))) > 0
    assert report["checked"]["agents"] == len(list(root.glob("agents/*.md"))) > 0


def test_each_skill_of_the_example_passes_and_says_that_it_was_scripted(pytestconfig):
    root = pytestconfig.rootpath
    cases = report_of("assert.py", root=root)["cases"]
    hook = cases.pop()
    assert (hook["skill"], hook["verdict"], hook["source"]) == ("hook.no-force", "pass", "runtime")
    assert {promise["state"] for case in cases for promise in case["promises"]} == {"kept"}
    assert {(case["verdict"], case["source"]) for case in cases} == {("pass", "script")}
    assert {case["skill"] for case in cases} == {path.parent.name for path in root.glob("skills/*/SKILL.md")}


@pytest.mark.sandbox
def test_recording_the_example_elsewhere_gives_the_committed_bytes(example, pytestconfig):
    assert {case["verdict"] for case in example.record().values()} == {"pass"}
    advice = "If the change is meant, run `harness record --scripted --all` and commit snapshots/."
    assert snapshots_in(example.root) == snapshots_in(pytestconfig.rootpath), advice
