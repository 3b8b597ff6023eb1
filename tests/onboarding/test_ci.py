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
*ACTION, PREPARE_RERUN, RERUN = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"]
WORKFLOW = yaml.safe_load(workflow_text(Path("/"), ""))["jobs"]["skills"]["steps"]
ODD = "-my $(touch ran) kit"


def git(kit, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *arguments]
    return subprocess.run(command, cwd=kit.root.parent, env=kit.env, capture_output=True, text=True).stdout.strip()


def commit(kit):
    git(kit, "add", "-A")
    git(kit, "commit", "-m", "A change")


def run_step(kit, step, context=None, **given):
    top = kit.root.parent
    base = git(kit, "rev-parse", "opened")
    inputs = {"root": ODD, "strict": "true", "base": base, "fail-on-loosening": "false"} | given
    values = {
        "steps.install.outputs.harness": str(BIN / "harness"),
        "steps.install.outputs.libraries": "",
        "github.event.pull_request.base.sha": base,
        "github.event.pull_request.head.sha": git(kit, "rev-parse", "topic"),
        **{f"inputs.{name}": value for name, value in inputs.items()},
        **(context or {}),
    }
    env = kit.env | {
        "PATH": f"{BIN}:{kit.env['PATH']}",
        "TOOLKIT": f"./{ODD}",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(top / "outputs"),
        "GITHUB_SHA": git(kit, "rev-parse", "merge"),
        "GITHUB_STEP_SUMMARY": str(top / "summary.md"),
        "GITHUB_WORKSPACE": str(top),
        "RUNNER_TEMP": str(kit.tmp),
    }
    env |= {name: values[text.strip("${ }")] for name, text in step.get("env", {}).items()}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, cwd=top, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture
def pull_request(kit):
    """It makes a review skill write a file. The base has gained a skill since the commit that the event names."""
    kit.root = kit.root.rename(kit.root.with_name(ODD))
    kit.skill("tidy")
    store(kit, "tidy")
    git(kit, "init", "-b", "opened")
    commit(kit)
    git(kit, "switch", "-c", "topic")
    store(kit, "tidy", WROTE)
    commit(kit)
    git(kit, "switch", "-c", "merge", "opened")
    kit.skill("unrelated")
    store(kit, "unrelated")
    commit(kit)
    git(kit, "merge", "topic", "-m", "Merge")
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
    assert "unrelated" not in changes
    assert not (pull_request.root.parent / "ran").exists()


def test_the_action_keeps_to_a_base_that_it_is_given(pull_request):
    assert run_step(pull_request, ACTION[-1], base="opened").returncode == 0
    assert "unrelated" in (pull_request.root.parent / "summary.md").read_text()


def test_the_action_compares_a_checkout_of_the_branch_itself(pull_request):
    git(pull_request, "switch", "topic")
    git(pull_request, "branch", "-D", "merge")
    assert run_step(pull_request, ACTION[-1]).stdout == ""
    assert "REVIEW.md" in (pull_request.root.parent / "summary.md").read_text()


def test_each_step_of_the_action_lets_a_python_that_was_moved_find_its_library(kit):
    python = kit.home / "tool cache/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{kit.home}/tool cache/lib" ] || exit 127\n'
        'if [ "$3" = venv ]; then mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; cp "$0" "$4/bin/harness"; fi\n'
    )
    python.chmod(0o755)
    assert run_step(kit, ACTION[1], {"steps.python.outputs.python-path": str(python)}).returncode == 0
    outputs = dict(line.split("=", 1) for line in (kit.root.parent / "outputs").read_text().splitlines())
    context = {f"steps.install.outputs.{name}": value for name, value in outputs.items()}
    done = [run_step(kit, step, context) for step in ACTION[2:]]
    assert [(step.returncode, step.stdout) for step in done] == [(0, "")] * 3


def test_the_action_names_the_remedy_for_a_missing_base_and_a_bad_input(pull_request):
    subprocess.run(["git", "remote", "add", "origin", "../origin"], cwd=pull_request.root, check=True)
    done = run_step(pull_request, ACTION[-1], base="origin/main")
    assert (done.returncode, "fetch-depth: 0" in done.stdout, "git fetch" in done.stderr) == (0, True, True)
    assert run_step(pull_request, ACTION[-3], strict="yes").returncode == 2


def test_the_action_fails_on_a_loosening_only_if_asked_and_then_on_a_missing_base_too(pull_request):
    def diff(gate, **given):
        done = run_step(pull_request, ACTION[-1], **{"fail-on-loosening": gate}, **given)
        return done.returncode, done.stdout.startswith("::error::")

    assert diff("true") == (0, False)
    pull_request.write({"cases/tidy.yaml": "may: {write: true}\n"})
    assert (diff("false"), diff("true")) == ((0, False), (1, True))
    assert "Loosened" in (pull_request.root.parent / "summary.md").read_text()
    assert diff("true", base="lost") == diff("yes") == (2, True)


@pytest.mark.sandbox
def test_the_action_can_play_the_tapes_again(kit):
    kit.root = kit.root.rename(kit.root.with_name(ODD))
    kit.skill("tidy", [{"bash": "sh $CLAUDE_CONFIG_DIR/skills/tidy/look.sh"}])
    kit.write({"skills/tidy/look.sh": "git status\n"})
    kit.record()
    assert run_step(kit, RERUN).returncode == 0
    kit.write({"skills/tidy/look.sh": "touch REVIEW.md\n"})
    done = run_step(kit, RERUN)
    assert (done.returncode, "now adds REVIEW.md" in done.stdout, "::error::" in done.stdout) == (1, True, True)
    assert run_step(kit, PREPARE_RERUN, rerun="yes").returncode == 2


def test_the_pre_commit_hooks_are_valid_and_give_the_verdicts(kit, cli):
    kit.skill("tidy")
    hooks = load_manifest(str(ROOT / ".pre-commit-hooks.yaml"))
    assert not any(hook["pass_filenames"] for hook in hooks)
    codes = {hook["id"]: cli(*shlex.split(hook["entry"])[1:]).code for hook in hooks}
    assert codes == {"harness-check": 0, "harness-assert": 3}
