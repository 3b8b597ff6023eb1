import os
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from support.evidence import WATCHED, WROTE, run_with, store
from support.judge import with_specs


def audit(harness, *flags):
    return harness("audit", "--format", "json", *flags).json


def test_the_disk_is_the_covered_set(kit, harness):
    with_specs(kit, "tidy", "wash")
    kit.skill("extra")
    kit.agent("helper")
    entries = [
        {"name": "tidy", "priority": "low", "last_spec": "2026-01-05", "last_spec_result": "PASS"},
        {"name": "wash", "priority": "critical", "spec": "studio-tests/lost.md"},
        {"name": "old"},
    ]
    kit.write({"studio-tests/catalog.yaml": yaml.safe_dump({"skills": entries})})
    files = sorted(kit.root.rglob("*"))
    report = audit(harness)
    assert [(row["name"], row["spec"] and row["spec"]["cases"]) for row in report["skills"]] == [
        *(("extra", None), ("tidy", 1), ("wash", 0))
    ]
    assert (report["catalog"]["missing"], report["catalog"]["gone"]) == (["extra", "agent.helper"], ["old"])
    assert [gap["item"] for gap in report["gaps"]] == ["wash", "extra", "agent.helper", "tidy"]
    assert report["gaps"][0]["gaps"][0] == "its spec studio-tests/lost.md is missing"
    assert [row["static"] for row in (*report["skills"], *report["agents"])] == [*["NON-COMPLIANT"] * 3, None]
    assert "PASS (says the catalog)" in harness("audit").out
    assert sorted(kit.root.rglob("*")) == files


def test_snapshots_with_their_age_and_verdict(kit, harness):
    for name in ("fine", "rude", "unseen"):
        kit.skill(name, prompt="go")
    store(kit, "fine", run_with(tape={"date": (datetime.now(UTC) - timedelta(days=12)).isoformat()}))
    store(kit, "rude", WROTE)
    report = audit(harness)
    cases = [(row["class"], case["verdict"], case["age_days"]) for row in report["skills"] for case in row["cases"]]
    assert cases == [("review", "pass", 12), ("review", "fail", 0), ("review", "missing", None)]
    assert [gap["item"] for gap in report["gaps"]] == ["rude", "unseen"]


@pytest.mark.xdist_group("judge")
def test_the_last_judgements(kit, harness, judge):
    with_specs(kit, "tidy", "wash")
    judge()
    kit.skill("wash", body="Changed.")
    kit.write({"judgements/gone/spec.json": "{}"})
    report = audit(harness)
    last = [(row["judgements"]["spec"]["verdict"], row["judgements"]["spec"]["state"]) for row in report["skills"]]
    assert last == [("PASS", "fresh"), ("NOT ASSESSED", "stale")]
    assert report["problems"][0].startswith("judgements/gone/spec.json")


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"studio-tests/catalog.yaml": "skills:\n  - spec: a.md\n"}, "studio-tests/catalog.yaml:2"),
        ({"harness.yaml": "grade:\n  specs: nowhere\n"}, "harness.yaml:2"),
        ({"harness.yaml": "grade:\n  triggers: [../a.json]\n"}, "harness.yaml:2"),
        ({"harness.yaml": "grade:\n  ceiling: {input: 0}\n"}, "harness.yaml:2"),
    ],
)
def test_bad_settings_name_their_line(kit, harness, files, place):
    kit.skill("tidy")
    kit.write(files)
    done = harness("audit")
    assert done.code == 2 and place in done.err


def test_an_empty_toolkit_proves_nothing(harness):
    assert [harness(command).code for command in ("audit", "judge")] == [3, 3]


def test_odd_names_stay_text(kit, harness):
    kit.write({"skills/a\x1b[2Jb/SKILL.md": "", os.fsdecode(b"skills/caf\xe9/SKILL.md"): "Be careful.\n"})
    for command in (["audit", "--observations"], ["score"], ["judge", "--mode", "axes", "--dry-run"]):
        done = harness(*command)
        assert done.code == 0 and "\x1b" not in done.out
        assert harness(*command, "--format", "json").json


def test_notes_on_agents(kit, harness):
    kit.skill("manual", frontmatter={"disable-model-invocation": True})
    keys = {"tools": "Read, Agent(other)", "skills": ["manual"], "disallowedTools": "Bash(rm *)", "memory": "project"}
    kit.agent("busy", "Ask the user which file.", **keys)
    kit.agent("calm", "Never ask the user.\n\n| Ask the user | no |\n\nGive the task user ids.", tools="Read")
    busy, calm = audit(harness, "--observations")["observations"]["agents"]
    kinds = ["preload-off", "agent-type-list", "disallowed-specifier", "memory-grants", "asks-user"]
    assert ([note["kind"] for note in busy["notes"]], calm["notes"]) == (kinds, [])


@pytest.mark.parametrize(
    ("matter", "notes"),
    [
        ("name: a\ndescription: Helps.\n---", 0),
        ("name: b\ndescription: Helps.\n---", 1),
        ("name: a\n---", 1),
        ("name: a\nname: a\ndescription: Helps.\n---", 1),
        ("name: a\ndescription: Helps.", 1),
    ],
)
def test_a_fault_in_an_agents_frontmatter_is_one_note(kit, harness, matter, notes):
    kit.write({".claude/agents/a.md": f"---\n{matter}\nHelp.\n"})
    (agent,) = audit(harness, "--observations")["observations"]["agents"]
    assert [note["kind"] for note in agent["notes"]] == ["frontmatter"] * notes


def test_overlaps_briefs_and_dependence(kit, harness):
    kit.agent("lag-finder", description="Profiles slow database queries.")
    kit.agent("sql-tuner", description="Rewrites slow database queries.")
    kit.agent("poet", description="Writes short verses.")
    body = "## Profile\n\nSpawn `lag-finder` to read $ARGUMENTS and report.\n\n## End\n\nUse AskUserQuestion. Pay $15."
    kit.skill("speed", body=body)
    seen = audit(harness, "--observations")["observations"]
    assert [(pair["items"], pair["words"]) for pair in seen["overlaps"]] == [
        (["agent.lag-finder", "agent.sql-tuner"], ["database", "queries", "slow"])
    ]
    assert [(brief["heading"], brief["agents"]) for brief in seen["briefs"]] == [("Profile", ["lag-finder"])]
    uses = {use["construct"]: use["lines"] for use in seen["compatibility"]}
    assert uses == {"$ARGUMENTS": [9], "class": [2], "AskUserQuestion": [13]}
    text = harness("audit", "--observations").out
    assert "seems to lack: objective, boundaries" in text and "hooks: none" in text


def test_an_exempt_skill_is_still_a_gap(kit, harness):
    kit.skill("ship", kind="release")
    kit.configure(exempt=["ship"])
    (gap,) = harness("audit", "--format", "json").json["gaps"]
    assert (gap["item"], gap["priority"], gap["gaps"]) == ("ship", "critical", ["exempt, and never recorded"])


def test_files_and_agents_that_no_recording_reaches(kit, harness):
    kit.skill("look")
    kit.skill("unrecorded")
    kit.agent("used")
    kit.agent("idle")
    kit.write({"skills/look/read.md": "Read.", "skills/look/unread.md": "Unread."})
    run = run_with(
        loaded=["look", "agent.used"], watched=[*WATCHED, "opens"], tape={"opened": ("skills/look/read.md",)}
    )
    store(kit, "look", run)
    unread = ["skills/look/unread.md", "skills/unrecorded/SKILL.md"]
    assert audit(harness)["unreached"] == {"files": unread, "agents": ["agent.idle"], "unwatched": []}
    assert "No fresh recording reaches 2 files" in harness("audit").out
    store(kit, "look")
    assert audit(harness)["unreached"]["unwatched"] == ["look/default"]
