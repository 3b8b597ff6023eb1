"""The steps of the action and of the workflow from `init`, run in bash as a runner would, but for the installation."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_manifest
from support.evidence import WROTE, store

from harness.onboarding.workflow import workflow_text

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"]
WORKFLOW = yaml.safe_load(workflow_text(Path("/"), None))["jobs"]["skills"]["steps"]
ODD = "-my $(touch ran) kit"


def run_step(kit, step, **given):
    values = {
        "steps.install.outputs.harness": str(BIN / "harness"),
        "github.event.pull_request.base.sha": "HEAD",
        **{
            f"inputs.{name}": value for name, value in ({"root": ODD, "strict": "true", "base": "HEAD"} | given).items()
        },
    }
    top = kit.root.parent
    env = kit.env | {"PATH": f"{BIN}:{kit.env['PATH']}", "GITHUB_STEP_SUMMARY": str(top / "summary.md")}
    env |= {"TOOLKIT": f"./{ODD}"} | {name: values[text.strip("${ }")] for name, text in step.get("env", {}).items()}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, cwd=top, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture
def pull_request(kit):
    """It makes a review skill write a file."""
    kit.root = kit.root.rename(kit.root.with_name(ODD))
    kit.skill("tidy")
    store(kit, "tidy")
    commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm Start"
    subprocess.run(commit, shell=True, cwd=kit.root.parent, env=kit.env, check=True)
    store(kit, "tidy", WROTE)
    return kit


@pytest.mark.parametrize("steps", [ACTION, WORKFLOW], ids=["action", "workflow"])
def test_a_violation_is_annotated_and_summarised_and_inputs_stay_text(pull_request, steps):
    assert not any("${{" in step.get("run", "") for step in steps)
    assert not re.search(r"secrets\.|github\.token", str(steps))
    check, verdicts, diff = (run_step(pull_request, step) for step in steps[-3:])
    assert (check.returncode, verdicts.returncode, diff.returncode) == (0, 1, 0), check.stderr + diff.stderr
    assert f"::error file={ODD}/skills/tidy/SKILL.md," in verdicts.stdout
    contracts, changes = (pull_request.root.parent / "summary.md").read_text().split("\n## ")
    assert "added REVIEW.md" in contracts
    assert "REVIEW.md" in changes
    assert not (pull_request.root.parent / "ran").exists()


def test_the_action_names_the_remedy_for_a_missing_base_and_a_bad_input(pull_request):
    subprocess.run(["git", "remote", "add", "origin", "../origin"], cwd=pull_request.root, check=True)
    done = run_step(pull_request, ACTION[-1], base="origin/main")
    assert (done.returncode, "fetch-depth: 0" in done.stdout, "git fetch" in done.stderr) == (0, True, True)
    assert run_step(pull_request, ACTION[-3], strict="yes").returncode == 2


def test_a_workflow_with_no_source_fails_and_says_what_to_set(kit):
    done = run_step(kit, WORKFLOW[-4])
    assert done.returncode == 2
    assert "::error::Set HARNESS_SOURCE" in done.stdout


def test_the_pre_commit_hooks_are_valid_and_give_the_verdicts(kit, cli):
    kit.skill("tidy")
    hooks = load_manifest(str(ROOT / ".pre-commit-hooks.yaml"))
    assert not any(hook["pass_filenames"] for hook in hooks)
    codes = {hook["id"]: cli(*shlex.split(hook["entry"])[1:]).code for hook in hooks}
    assert codes == {"harness-check": 0, "harness-assert": 3}


@pytest.mark.sandbox
def test_the_tutorial_holds():
    done = subprocess.run([sys.executable, ROOT / "scripts/follow_tutorial.py"], capture_output=True, text=True)
    assert done.stdout == "The tutorial holds on the practice toolkit.\n", done.stderr
