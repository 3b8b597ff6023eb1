"""Files of format 3 open whole, and mean what they meant."""

import json
from pathlib import Path

import msgspec
import pytest
from support.evidence import holds

from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project

ROOT = Path(__file__).with_name("3")
VERDICTS = {"ship/session": "pass", "wreck/default": "fail"}


def test_they_stay_fresh_and_give_the_same_verdicts():
    cases = {case.id: case for case in assess(Project(load_toolkit(ROOT))).cases}
    assert {name: case.verdict for name, case in cases.items()} == VERDICTS
    assert len({violation.contract for violation in cases["wreck/default"].violations}) >= 13
    assert [promise.state for promise in cases["ship/session"].promises] == ["kept"] * 6


@pytest.mark.parametrize("case", VERDICTS)
def test_no_fact_of_a_tape_is_lost(case):
    tape = json.loads((ROOT / f"snapshots/{case}.tape.json").read_bytes())
    assert tape["format"] == 3
    for run, stored in zip(Project(load_toolkit(ROOT)).store.read(case).runs, tape["trials"], strict=True):
        parts = {"outcome": run.outcome, "changes": run.changes}
        assert holds(msgspec.to_builtins(run.tape) | msgspec.to_builtins(parts), stored)


@pytest.mark.sandbox
def test_the_tapes_still_play(kit):
    done = kit.run("rerun", ROOT, "--skill", "ship", "--format", "json")
    assert [case["replay"] for case in json.loads(done.stdout)["cases"]] == ["same"]
