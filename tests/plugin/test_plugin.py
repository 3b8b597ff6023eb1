"""The harness's own Claude Code plugin, which is a toolkit by itself."""

import json
import re
import shutil
import subprocess

import pytest
from support.manual import ROOT

from harness.record.runtimes.launcher import bundled_runtime
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

PLUGIN = ROOT / "plugin"
CASE_FILE, WORLD, SCRIPT = re.findall(
    r"(?s)```yaml\n(.*?)```", (PLUGIN / "skills/guard/reference.md").read_text(encoding="utf-8")
)
SAVE = """\
Run pytest first. Commit only after the tests pass. Keep a calm tone. End with `Result: SAVED` or `Result: HALTED`.
"""


def test_it_is_clean_and_its_cases_pass(kit):
    assert "3 skills, 1 agent and 0 commands: 0 errors, 0 warnings, 0 notices" in kit.run("check", PLUGIN).stdout
    done = kit.run("assert", PLUGIN)
    assert (done.returncode, "3 cases: 3 pass" in done.stdout) == (0, True)


def test_it_installs_from_the_marketplace_file(kit):
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / name, kit.root / name)

    def claude(*words):
        env = {"PATH": "/usr/bin:/bin", "HOME": str(kit.home), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        env |= {"ANTHROPIC_API_KEY": "dummy", "TMPDIR": str(kit.tmp)}
        command = [bundled_runtime(), "plugin", *words]
        return subprocess.check_output(command, cwd=kit.tmp, env=env, stdin=subprocess.DEVNULL, text=True, timeout=120)

    claude("marketplace", "add", kit.root)
    claude("install", "skill-harness@skill-harness")
    assert {"guard", "judge", "repair", "assessor"} <= set(re.findall(r"\w+", claude("details", "skill-harness")))


def test_the_references_keys_are_real(kit):
    kit.skill("save")
    kit.write({"cases/save.yaml": "cases:\n  - name: all\n" + re.sub("(?m)^", "    ", WORLD + SCRIPT)})
    (case,) = Project(load_toolkit(kit.root)).cases()
    assert case.spec.github
    assert case.spec.script


@pytest.mark.sandbox
def test_the_references_example_is_proven(kit):
    kit.skill("save", kind=None, body=SAVE)
    kit.write({"cases/save.yaml": CASE_FILE})
    assert "save.yaml" not in kit.run("check").stdout
    done = kit.run("calibrate", "--proofs", "--jobs", 2, "--format", "json")
    result = json.loads(done.stdout)
    assert (len(result["passed"]), result["killed"], result["untried"], done.returncode) == (2, 3, [], 0), result
    assert "save/failing, commits anyway: played" in done.stderr
