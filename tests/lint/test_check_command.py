import json
import subprocess
import sys

import pytest
from toolkit.builders import agent, skill

from harness.lint.catalogue import FAMILIES, all_rules
from harness.lint.engine import check_toolkit
from harness.lint.rule import Subject
from harness.toolkit.discovery import load_toolkit

DANGLING = {"skills/a/SKILL.md": skill("a", "Spawn `stile-judge`. \x1b[2J", "class: review")}


def run(root, *arguments, python=()):
    command = [sys.executable, *python, "-m", "harness", "check", str(root), *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env={}, timeout=60)


def test_json(sound):
    result = run(sound(DANGLING), "--format", "json")
    assert result.returncode == 1
    assert json.loads(result.stdout) == {
        "checked": {"skills": 2, "agents": 1, "commands": 0},
        "left_out": {},
        "findings": [
            {
                "rule": "unknown-agent",
                "layer": 2,
                "severity": "error",
                "path": "skills/a/SKILL.md",
                "line": 6,
                "message": "There is no agent `stile-judge`.",
                "help": "Did you mean `style-judge`?",
                "column": 8,
                "end_line": 6,
                "end_column": 19,
            }
        ],
    }


def test_text_shows_the_line_as_text_and_says_what_was_left_out(sound):
    assert run(sound(DANGLING | {"tests/skills/x/SKILL.md": ""})).stdout == (
        "skills/a/SKILL.md:6: error[unknown-agent] There is no agent `stile-judge`.\n"
        "  6 | Spawn `stile-judge`. \\x1b[2J\n"
        "  help: Did you mean `style-judge`?\n\n"
        "Left out 1 file: test fixture (tests/skills/x/SKILL.md).\n"
        "Checked 2 skills, 1 agent and 0 commands: 1 error, 0 warnings, 0 notices.\n"
    )


def test_only_strict_fails_on_a_warning(sound):
    root = sound({"agents/idle.md": agent("idle")})
    assert (run(root).returncode, run(root, "--strict").returncode) == (0, 1)


def test_skill_narrows_the_check(sound):
    root = sound(DANGLING)
    assert (run(root, "--skill", "lead").returncode, run(root, "--skill", "a").returncode) == (0, 1)
    unknown = run(root, "--skill", "laed")
    assert (unknown.returncode, "Did you mean `lead`?" in unknown.stderr) == (2, True)


def test_a_check_of_nothing_fails(tmp_path):
    result = run(tmp_path)
    assert (result.returncode, "nothing-found" in result.stdout) == (1, True)


def test_imports_no_slow_library(sound):
    imported = {line.split("|")[-1].strip() for line in run(sound({}), python=["-X", "importtime"]).stderr.splitlines()}
    assert "yaml" in imported
    assert not imported & {"rich", "jsonschema", "git", "aiohttp", "claude_agent_sdk"}


def test_a_toolkit_without_classes_loads_none_of_their_rules(sound):
    toolkit = load_toolkit(sound({"skills/lead/SKILL.md": skill("lead")}))
    folders = {family.folder for family in FAMILIES if family.applies(Subject(toolkit))}
    assert folders == {"structural", "wiring", "referential", "portability", "class_promises"}


def test_a_rule_that_crashes_fails_the_run_and_the_others_still_run(sound, monkeypatch):
    monkeypatch.setattr("harness.lint.referential.orphan_agent.check", lambda subject: [1 / 0])
    result = check_toolkit(load_toolkit(sound(DANGLING)))
    assert [(f.rule, f.severity) for f in result.findings] == [("orphan-agent", "error"), ("unknown-agent", "error")]


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
def test_each_rule_explains_itself(rule):
    summary, gap, *rest = rule.explanation.splitlines()
    assert summary.endswith(".")
    assert not gap
    assert rest
