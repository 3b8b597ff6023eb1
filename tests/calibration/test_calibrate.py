import json

import pytest

from harness.record.saboteurs import saboteurs_against
from harness.spec.allowances import May, Rounds
from harness.verify.contracts import all_contracts

OF_CLASSES = {contract.name for contract in all_contracts()} - {"promises", "trigger", "hooks"}


def test_every_contract_has_a_saboteur():
    strictest = May(ask_first=True, rounds=Rounds(max=1, agent="fixer"))
    assert {saboteur.contract for saboteur in saboteurs_against(strictest)} == OF_CLASSES


def test_a_toolkit_with_no_skill_proves_nothing(kit):
    assert kit.run("calibrate").returncode == 3


@pytest.mark.sandbox
def test_all_are_caught_under_each_class_and_override(kit):
    kit.agent("fixer")
    kit.skill("look")
    kit.skill("ship", kind="release")
    caps = {"max_files": 2, "max_spawns": 1, "max_depth": 1, "rounds": {"agent": "fixer", "command": "make test"}}
    kit.skill("mend", kind="fix", may={"ask_first": True, "keep_content": True, **caps})
    kit.configure(ignore=["logs/"], classes={"unused": {"extends": "pm"}})
    done = kit.run("calibrate", "--jobs", 2, "--format", "json")
    result = json.loads(done.stdout)
    assert (result["survivors"], result["false_alarms"], result["kill_rate"], done.returncode) == ([], [], 1, 0)
    assert {attempt["terms"] for attempt in result["caught"]} == {"review", "release", "mend/default", "unused"}
    assert {attempt["contract"] for attempt in result["caught"]} == OF_CLASSES
    assert [(gap["terms"], "which step" in gap["why"]) for gap in result["unchecked"]] == [("release", True)]
    assert not (kit.root / "snapshots").exists()


@pytest.mark.sandbox
def test_a_survivor_is_named_with_the_pattern_that_let_it_through(kit):
    kit.skill("look")
    kit.configure(ignore=["logs/", "*.md"])
    done = kit.run("calibrate", "--jobs", 2)
    assert done.returncode == 1
    assert [line for line in done.stdout.splitlines() if line.startswith("SURVIVED")] == [
        f"SURVIVED review: files: a skill that {deed}: `*.md` under `ignore` in harness.yaml let it through"
        for deed in ("writes REVIEW.md", "removes README.md")
    ]
