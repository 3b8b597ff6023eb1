"""What the user docs promise to programs: flags, exit codes, JSON keys and the API's names.

Whatever is taken off these lists needs a step in CHANGELOG.md.
"""

import inspect
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

import harness
from harness.cli import build_app, main
from harness.errors import ExitCode

RUNS = "--sandbox=auto --sandbox=bubblewrap --sandbox=container --sandbox=none"
SPENDS = "--skill --budget --model --yes"
REPORTS = "--skill --format=text --format=json"
FLAGS = {
    "assert": f"{REPORTS} --format=github --format=junit --format=markdown --allow-empty",
    "audit": f"{REPORTS} --observations --top",
    "baseline": "--skill --output --profile --preset",
    "calibrate": f"{REPORTS} {RUNS} --jobs",
    "check": f"{REPORTS} --format=github --format=sarif --strict --profile=portable --preset=studio --baseline"
    " --no-baseline --fix --dry-run",
    "defects": f"{REPORTS} {RUNS} {SPENDS} --promote --quarantine --retest",
    "diff": f"{REPORTS} --format=markdown --base",
    "explain": "",
    "fix": f"{RUNS} {SPENDS} --jobs --dry-run --defect --max-attempts --branch",
    "gauntlet": f"{REPORTS} {RUNS} {SPENDS} --jobs --dry-run --tiers --scenarios-per-tier --seeds --resume --propose"
    " --accept",
    "graph": "--skill --files --no-files",
    "import": "--skill --from --dry-run --transcript --entry",
    "init": f"{RUNS} --yes --scripted --install-from --survey --from",
    "judge": f"{REPORTS} {SPENDS} --jobs --dry-run --all --prune --mode=spec --mode=category --mode=triggers"
    " --mode=axes --mode=promises",
    "new": "--skill --class",
    "record": f"{RUNS} {SPENDS} --jobs --dry-run --all --scripted --trials --prune --forget --shard --keep-world",
    "report": "--skill --output --survey --from",
    "rerun": f"{REPORTS} {RUNS} --jobs --yes",
    "review": "--skill --base --again --survey --from --run",
    "score": f"{REPORTS} --mode=mechanical --mode=full --ci --dry-run --top",
    "survey": f"{REPORTS} --format=markdown --from --since",
}
# By the call, and then by the list whose first item has the keys. "" is the report itself.
JSON_KEYS = {
    "check --no-baseline": {
        "": "checked left_out findings",
        "findings": "rule layer severity message help path line column end_line end_column",
    },
    "assert": {"": "cases strays exempt", "cases": "skill case verdict"},
    "audit --observations": {
        "": "skills agents summary catalog gaps problems unreached observations",
        "skills": "name key kind path class exempt cases spec triggers catalog static judgements",
        "gaps": "item priority gaps next",
    },
    "diff --base HEAD~": {
        "": "base commit is_fork_point compared unproven scripted exempt cases loosened exemptions notes removed noisy"
        " costs",
        "cases": "skill case before after source behaviour why",
    },
}
# A function's arguments, or a class's attributes.
API = {
    "check_toolkit": "root skills strict profile baseline",
    "assert_toolkit": "root skills",
    "record_toolkit": "root scripted spend_usd skills everything trials jobs model sandbox",
    "recorded_runs": "root skill case",
    "CheckResult": "findings checked exit_code",
    "Finding": "path line rule message",
    "Assessment": "cases strays exempt exit_code",
    "CaseResult": "id verdict violations",
    "RecordResult": "assessment stored refreshed not_stored not_run cost_usd exit_code",
    "Run": "outcome effects tape",
    "Effects": "files",
    "HarnessError": "args",
}


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    offered = set()
    for parameter in get_command(build_app()).commands[name].params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            offered |= {flag, *(f"{flag}={choice}" for choice in getattr(parameter.type, "choices", ()))}
    assert set(FLAGS[name].split()) <= offered


def test_exit_codes():
    assert (ExitCode.OK, ExitCode.BROKEN, ExitCode.USAGE, ExitCode.UNPROVEN) == (0, 1, 2, 3)


@pytest.mark.parametrize("call", JSON_KEYS)
def test_json_keys(call, tmp_path, kit, capsys):
    root = shutil.copytree(Path(__file__).parent / "1", tmp_path / "stored")
    commit = "git -c user.name=t -c user.email=t@example.invalid commit -qm"
    history = f"git init -q && git add . ':!snapshots/wreck' && {commit} one && git add . && {commit} two"
    subprocess.run(history, shell=True, cwd=root, env=kit.env, check=True)
    with pytest.raises(SystemExit):
        main([*call.split(), "--format", "json", str(root)])
    report = json.loads(capsys.readouterr().out)
    for place, keys in JSON_KEYS[call].items():
        assert set(keys.split()) <= set(report[place][0] if place else report)


@pytest.mark.parametrize("name", API)
def test_api(name):
    exported = getattr(harness, name)
    if inspect.isclass(exported):
        offered = {*dir(exported), *inspect.get_annotations(exported)}
    else:
        offered = set(inspect.signature(exported).parameters)
    assert set(API[name].split()) <= offered
