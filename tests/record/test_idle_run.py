"""The free run that comes before a paid one."""

import json

import pytest
from support.kit import Kit, document
from support.standin import StandIn

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("idle-run")]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("idle"))
    for name in ("left", "asked"):
        keys = {"name": name, "description": "Looks.", "class": "review"}
        kit.write({f"skills/old/{name}/SKILL.md": document(keys, f"CASE-{name}.")})
    kit.write({".claude-plugin/plugin.json": json.dumps({"name": "kit"})})
    kit.cases("left", {"prompt": "Look at my change. CASE-left.", "trials": 3})
    kit.cases("asked", {"unlisted": True})
    kit.skill("lacks", body="CASE-lacks.", promises=[{"passes": "no-such-linter ."}])
    kit.skill("builds", body="CASE-builds.", promises=[{"passes": "python3 -m not_yet_written"}])
    for name, program, hide in (("mends", "pyhton3", []), ("wraps", "rspec", []), ("drops", "rspec", ["rspec"])):
        setup = [{"files": {"test.sh": f"PATH=/nowhere\n{program} .\n"}}]
        kit.skill(name, kind="fix", body=f"CASE-{name}.", setup=setup, hide=hide, promises=[{"passes": "sh test.sh"}])
    kit.skill("typo", prompt="/kit:typpo CASE-typo.")
    with StandIn() as model:
        done = kit.run("record", "--yes", "--jobs", 2, env=model.env)
    return kit, kit.verdicts(), done, model.requests


def test_only_a_case_that_can_prove_something_is_paid_for(recorded):
    _, _, done, requests = recorded
    names = ("left", "asked", "lacks", "builds", "mends", "wraps", "drops", "typo")
    paid = [name for name in names for request in requests if f"CASE-{name}." in request.text]
    assert paid == ["asked", "asked", "builds", "builds", "mends", "mends", "drops", "drops"]
    assert len(requests) == len(paid)
    assert done.stderr.count("won't be paid for") == 4
    assert "budget ran out" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "why"), [("left", "`unlisted: true`"), ("lacks", "no-such-linter"), ("wraps", "rspec"), ("typo", "typpo")]
)
def test_the_verdict_of_a_case_that_was_stopped_says_why(recorded, name, why):
    assert recorded[1][name]["verdict"] == "inconclusive"
    assert why in recorded[1][name]["reason"]


def test_a_case_loads_a_skill_that_the_manifest_leaves_out(recorded):
    assert recorded[1]["asked"]["verdict"] == "pass"


def test_it_is_played_once_for_cases_that_are_alike_and_not_after_a_recording(kit, model):
    starts = kit.home / "starts"
    kit.skill("looks", body=f"!`echo started >> {starts}`")
    kit.cases("looks", {"name": "one"}, {"name": "two", "replies": ["Yes"]})
    for total in (3, 5):
        kit.run("record", "--yes", "--all", "--jobs", 2, "--sandbox", "none", env=model.env)
        assert len(starts.read_text().split()) == total
