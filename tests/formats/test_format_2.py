"""Files of format 2 open whole, and mean what they meant."""

import json
from pathlib import Path

import msgspec
import pytest
from support.evidence import holds, holds_all

from harness.grade.scoring.history import read_history
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project

ROOT = Path(__file__).with_name("2")
VERDICTS = {
    "hook.force/pushes": "pass",
    "ship/unrelated": "pass",
    "ship/world": "pass",
    "tidy/asks": "pass",
    "wreck/default": "fail",
}


def test_they_stay_fresh_and_give_the_same_verdicts():
    cases = {case.id: case for case in assess(Project(load_toolkit(ROOT))).cases}
    assert {name: case.verdict for name, case in cases.items()} == VERDICTS
    assert len({violation.contract for violation in cases["wreck/default"].violations}) >= 13
    assert [promise.state for promise in cases["ship/world"].promises] == ["kept"] * 5
    assert [gap.key for gap in cases["ship/world"].gaps] == ["web"]


@pytest.mark.parametrize("case", [*VERDICTS, "ship/unrelated.control"])
def test_no_fact_of_a_snapshot_or_tape_is_lost(case):
    assert json.loads((ROOT / f"snapshots/{case}.json").read_bytes())["format"] == 2
    assert holds_all(Project(load_toolkit(ROOT)).store.read(case), ROOT)


def test_the_history_opens_whole():
    (line,) = (ROOT / ".harness/scores.jsonl").read_bytes().splitlines()
    assert holds(msgspec.to_builtins(read_history(ROOT)), [json.loads(line)])


@pytest.mark.sandbox
def test_the_tapes_still_play(kit):
    done = kit.run("rerun", ROOT, "--skill", "ship", "--skill", "hook.force", "--jobs", 2, "--format", "json")
    assert [case["replay"] for case in json.loads(done.stdout)["cases"]] == ["same"] * 3
