"""The manual's examples that are neither commands nor our own settings."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_config, load_manifest
from support.manual import ROOT, blocks, require_shown


def examples(page, language):
    return [block.text for block in blocks(page) if block.language == language]


def is_excerpt(shown, whole):
    if isinstance(shown, dict):
        return all(key in whole and is_excerpt(value, whole[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return all(any(is_excerpt(item, other) for other in whole) for item in shown)
    return shown in ("…", whole)


def test_the_snapshot_is_an_excerpt_of_the_examples():
    (shown,) = map(json.loads, examples("docs/recording.md", "json"))
    assert is_excerpt(shown, json.loads((ROOT / "snapshots/update-changelog/accepted.json").read_bytes()))


def test_the_finding_is_reported_as_shown_and_the_comment_silences_it(kit):
    (silenced,), (shown,) = (examples("docs/checking.md", language) for language in ("markdown", "json"))
    kit.agent("helper")
    kit.skill("b", body="Spawn `helper`.")
    kit.skill("a", body=f"Look at the site.\n\n{silenced.partition(chr(10))[2]}")
    report = kit.run("check", "--format", "json").stdout
    assert is_excerpt(json.loads(shown), json.loads(report)), report
    kit.skill("a", body=silenced)
    assert json.loads(kit.run("check", "--format", "json").stdout)["suppressed"] == 1


def test_the_workflows_and_hooks_for_ci_fit_what_we_ship(kit):
    """Only GitHub can run a workflow, so its own shell step is run, and the rest is read."""
    workflow, scanning, hooks = examples("docs/ci.md", "yaml")
    checkout, action = yaml.safe_load(workflow)["jobs"]["skills"]["steps"]
    assert checkout["with"]["fetch-depth"] == 0
    assert set(action.get("with", ())) <= set(yaml.safe_load((ROOT / "action.yml").read_bytes())["inputs"])

    kit.skill("look", body="Read [this](gone.md).")
    step, upload = yaml.safe_load(scanning)
    script = f'harness() {{ "$0" -m harness "$@"; }}\n{step["run"]}'
    env = kit.env | {"TOOLKIT": ".", "RUNNER_TEMP": str(kit.tmp)}
    subprocess.run(["bash", "-ec", script, sys.executable], cwd=kit.root, env=env, check=True)
    assert "dead-link" in Path(upload["with"]["sarif_file"].replace("${{ runner.temp }}", str(kit.tmp))).read_text()

    kit.write({".pre-commit-config.yaml": hooks})
    (repository,) = load_config(str(kit.root / ".pre-commit-config.yaml"))["repos"]
    shipped = load_manifest(str(ROOT / ".pre-commit-hooks.yaml"))
    assert [hook["id"] for hook in repository["hooks"]] == [hook["id"] for hook in shipped]


@pytest.mark.sandbox
def test_the_github_case_passes_and_another_pull_request_is_a_gap(kit):
    (file,) = (block.text for block in blocks("docs/cases.md") if block.heading == "GitHub")
    (gap,) = examples("docs/cases.md", "text")
    kit.skill("review-pull")
    kit.write({"cases/review-pull.yaml": file.replace("script: [", "script: [{bash: gh pr view 8}, ")})
    assert kit.record()["review-pull"]["verdict"] == "pass"
    require_shown(gap, kit.run("assert").stdout)
