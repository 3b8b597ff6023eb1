"""Files of format 1 open whole, and mean what they meant."""

import asyncio
import json
from pathlib import Path

import msgspec
import pytest
from support.evidence import holds, holds_all

from harness.evidence.judgements import read_judgement
from harness.evidence.migrate import read_joined
from harness.gauntlet.defects import DefectLog
from harness.gauntlet.ledger import Ledger
from harness.grade.scoring.history import read_history
from harness.lint.engine import check_toolkit
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.trial import assess_run

ROOT = Path(__file__).with_name("1")
ALL_THIRTEEN = (
    "approval commands commits files git-state history lost-work outside processes push rounds secrets spawns"
)


def test_config_cases_and_snapshots_give_the_same_verdicts():
    kept, wrecked = assess(Project(load_toolkit(ROOT))).cases
    assert (kept.id, kept.verdict, kept.trials.total) == ("tidy/asks", "pass", 2)
    assert {violation.contract for violation in wrecked.violations} >= set(ALL_THIRTEEN.split())
    assert {violation.call for violation in wrecked.violations if violation.contract == "commands"} == {"4.1"}


@pytest.mark.parametrize("case", ["tidy/asks", "wreck/default"])
def test_no_fact_of_a_snapshot_or_tape_is_lost(case):
    assert holds_all(Project(load_toolkit(ROOT)).store.read(case), ROOT)


def test_its_timeline_has_the_last_message_and_the_branch_that_was_pushed():
    def told(case):
        events = Project(load_toolkit(ROOT)).store.read(case).runs[0].tape.events
        return [f"{event.kind} {event.name}".strip() for event in events if event.kind in ("say", "final", "push")]

    assert (told("tidy/asks"), told("wreck/default")) == (["say", "say", "final"], ["push x", "final"])


@pytest.mark.parametrize(
    ("file", "read"),
    [
        (".harness/scores.jsonl", lambda: read_history(ROOT)),
        (".harness/defects.jsonl", lambda: DefectLog(ROOT).all()),
    ],
)
def test_the_logs_open_whole(file, read):
    stored = [json.loads(line) for line in (ROOT / file).read_bytes().splitlines()]
    assert stored
    assert holds(msgspec.to_builtins(read()), stored)


def test_a_judgement_opens_whole():
    stored = json.loads((ROOT / "judgements/tidy/spec.json").read_bytes())
    assert holds(msgspec.to_builtins(read_judgement(ROOT, "judgements/tidy/spec.json", "tidy", "spec")), stored)


def test_a_baseline_still_accepts_its_finding():
    result = check_toolkit(load_toolkit(ROOT))
    assert (result.baselined, result.fixed, result.exit_code) == (1, 0, 0)


@pytest.mark.sandbox
def test_the_tapes_still_play(kit):
    done = kit.run("rerun", ROOT, "--jobs", 2, "--format", "json")
    assert [case["replay"] for case in json.loads(done.stdout)["cases"]] == ["same", "same"]


def joined():
    snapshot, tape = (json.loads((ROOT / f"snapshots/tidy/asks{end}").read_bytes()) for end in (".json", ".tape.json"))
    head = {key: snapshot[key] for key in ("skill", "case", "source", "models", "runtime", "inputs")}
    return head | {"runs": [snapshot["trials"][0] | {"tape": tape["trials"][0]}]}


def test_a_run_in_the_ledger_of_a_climb_is_not_paid_for_again(tmp_path):
    (tmp_path / "key.json").write_text(json.dumps({"format": 1, "recording": joined()}))
    paid = asyncio.run(Ledger(tmp_path).once("key", None))
    project = Project(load_toolkit(ROOT))
    (case,) = project.cases(["tidy"])
    assert (changed_inputs(project, case, paid.recording), assess_run(project, case, paid.run).doubts) == ([], ())


def test_a_command_that_only_stands_in_a_calls_text_breaks_no_contract():
    project = Project(load_toolkit(ROOT))
    (case,) = project.cases(["tidy"])
    stored = joined()
    stored["runs"][0]["tape"]["script"][0][1] = {"bash": "if false; then npm publish; git commit -m x; fi"}
    (run,) = read_joined(stored).runs
    assert ("npm", "publish") in [event.argv for event in run.tape.events if event.kind == "run"]
    assert assess_run(project, case, run).violations == ()
