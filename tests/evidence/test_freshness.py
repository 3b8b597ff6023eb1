"""A trial whose opens were watched depends on what it used, and on nothing else that it could have."""

import json
import shutil
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs
from support.evidence import CLEAN, WATCHED, project_of, recording_of, results, run_with, store

from harness import digests
from harness.evidence import store as codec
from harness.evidence.events import Called, Spawned
from harness.evidence.snapshot import Check
from harness.record.merge import classify, to_store, trials_of
from harness.record.plan import Request, make_plan, worth_replaying
from harness.world.layout import copy_file

FIXTURE = "steps: [{files: {a.txt: a}, commit: First}]\n"
EVENTS = (
    Called(name="Bash", target="ls $CLAUDE_CONFIG_DIR/skills/listed; cat /sandbox/toolkit/shared/later.md"),
    Spawned(name="ghost", failed=True),
)
WATCHING = run_with(
    watched=[*WATCHED, "opens"],
    loaded=["look", "agent.scout"],
    tape={"opened": ("skills/other/lib.sh", "skills/look/list.txt", "skills/look/odd\\name.md"), "events": EVENTS},
)


@pytest.fixture
def recorded(kit):
    kit.skill("look", body="See [the notes](unread.md), and spawn `idle`.", fixture="small")
    for name in ("other", "listed", "style"):
        kit.skill(name)
    kit.agent("scout", skills=["style"])
    kit.agent("idle")
    files = ("look/unread.md", "look/list.txt", "look/odd\\name.md", "other/lib.sh", "other/more.sh")
    kit.write({f"skills/{name}": "one\n" for name in files})
    kit.write({"CLAUDE.md": "Notes.\n", "fixtures-repos/small/fixture.yaml": FIXTURE})
    store(kit, "look", WATCHING)
    return kit


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("skills/look/unread.md", "two\n", None),
        ("skills/other/more.sh", "two\n", None),
        ("skills/other/new.md", "two\n", None),
        ("agents/idle.md", "---\nname: idle\ndescription: Idles.\n---\n", None),
        ("CLAUDE.md", "More notes.\n", None),
        ("fixtures-repos/small/fixture.yaml", f"# A note.\n{FIXTURE}", None),
        ("skills/other/lib.sh", "one", None),
        ("skills/other/lib.sh", "\ufeffone\n\n", None),
        ("skills/look/list.txt", "\ufeffone\r\n", None),
        ("skills/other/lib.sh", "one\r\n", "skills/other/lib.sh now reaches its users with CRLF line ends"),
        ("skills/other/lib.sh", "two\n", "skills/other/lib.sh changed"),
        ("skills/look/list.txt", "one", "skills/look/list.txt changed"),
        ("skills/look/odd\\name.md", "two\n", "skills/look/odd\\\\name.md changed"),
        ("skills/look/new.md", "two\n", "(files in skills/look) changed"),
        ("skills/listed/new.md", "two\n", "(files in skills/listed) changed"),
        ("shared/later.md", "two\n", "(files in shared/later.md) changed"),
        ("skills/style/SKILL.md", "---\nname: style\ndescription: New.\n---\n", "skills/style/SKILL.md changed"),
        ("agents/scout.md", "---\nname: scout\ndescription: New.\nskills: [style]\n---\n", "agents/scout.md changed"),
        ("agents/ghost.md", "---\nname: ghost\ndescription: Haunts.\n---\n", "(agent ghost) is new"),
        ("fixtures-repos/small/fixture.yaml", FIXTURE.replace("a}", "b}"), "fixtures-repos/small/fixture.yaml changed"),
        (".claude/settings.json", "{}", ".claude/settings.json is new; CLAUDE.md is new"),
    ],
)
def test_an_edit(recorded, path, text, reason):
    recorded.write({path: text})
    assert results(recorded)["look"].reason == reason


def test_a_run_bit(recorded):
    (recorded.root / "skills/other/lib.sh").chmod(0o755)
    assert results(recorded)["look"].reason == "skills/other/lib.sh gained its run bit"


def test_only_a_trigger_case_depends_on_the_other_descriptions(recorded):
    recorded.cases("look", {"name": "default"}, {"name": "fires", "prompt": "Look.", "triggers": True})
    for case in ("default", "fires"):
        store(recorded, "look", WATCHING, case=case)
    recorded.skill("other", frontmatter={"description": "Looks at things too."})
    found = results(recorded)
    assert (found["look"].reason, found["look/fires"].reason) == (
        None,
        "the list of skill descriptions that the model chooses from changed",
    )


@pytest.mark.parametrize("path", ["skills/look/seed.sh", "skills/look/seed.md", "tools/validate.sh"])
def test_a_case_depends_on_the_scripts_of_its_setup_and_its_checks(kit, path):
    command = "sh /sandbox/toolkit/tools/validate.sh"
    kit.skill("look", setup=[{"run": "cd ~/.claude/skills/look; sh seed.sh seed.md"}], promises=[{"passes": command}])
    kit.write({path: "one\n", "skills/look/unread.md": "one\n"})
    run = run_with(watched=[*WATCHED, "opens"], loaded=["look"])
    store(kit, "look", replace(run, outcome=structs.replace(run.outcome, checks=(Check(command, 1, 0),))))
    kit.write({"skills/look/unread.md": "two\n"})
    assert results(kit)["look"].reason is None
    kit.write({path: "two\n"})
    assert results(kit)["look"].reason == f"{path} changed"


def test_a_case_with_mcp_depends_on_the_names_of_the_declared_servers(kit):
    kit.skill("look", mcp={"tracker": {"search": {"result": "none"}}})
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}', ".mcp.json": '{"tracker": {"command": "a"}}'})
    store(kit, "look", run_with(watched=[*WATCHED, "opens"], loaded=["look"]))
    kit.write({".mcp.json": '{"tracker": {"command": "b"}}'})
    assert results(kit)["look"].reason is None
    kit.write({".mcp.json": '{"tickets": {"command": "b"}}'})
    assert results(kit)["look"].reason == "the list of the toolkit's MCP servers changed"


def test_a_file_that_is_edited_during_the_recording_makes_it_stale(recorded):
    project, case, recording = recording_of(recorded, "look", WATCHING)
    started = time.time()
    time.sleep(0.05)
    recorded.write({"skills/other/lib.sh": "two\n"})
    project.store.write(project_of(recorded).fingerprints.stamped(case, recording, started))
    assert results(recorded)["look"].reason == "skills/other/lib.sh changed"


def test_trials_of_both_formats_in_one_snapshot_each_keep_their_own_rule(kit):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", kit.root, dirs_exist_ok=True)
    project = project_of(kit)
    (item,) = make_plan(project, Request(skills=["tidy"], scripted=True, trials=3)).items
    old = project.store.read("tidy/asks").runs[0]
    new = replace(old, outcome=WATCHING.outcome, tape=CLEAN.tape)
    new = recording_of(kit, "tidy", new, case="asks", source="script")[2]
    assert item.trials == 1
    project.store.write(
        to_store(project, item.case, item.standing, classify(project, item.case, trials_of(new)), [new], 1)
    )
    runs = project_of(kit).store.read("tidy/asks").runs
    assert sorted(("sides" in run.outcome.watched, "opens" in run.outcome.watched) for run in runs) == [
        (False, True),
        *[(True, False)] * 2,
    ]
    assert (results(kit)["tidy/asks"].verdict != "stale", old.tape.calls in [run.tape.calls for run in runs]) == (
        True,
        True,
    )
    kit.write({"RULES.md": "The new trial never opened this, but the old ones may have.\n"})
    assert results(kit)["tidy/asks"].reason == "RULES.md changed"
    assert worth_replaying(project_of(kit), Request(skills=["tidy"])) == []


@pytest.mark.parametrize(
    "addition",
    [
        lambda snapshot, tape: snapshot["trials"][0]["effects"].update(emails=[{"to": "a"}]),
        lambda snapshot, tape: snapshot["trials"][0]["outcome"].update(escaped=True),
        lambda snapshot, tape: tape["trials"][0].update(events=[{"kind": "email"}]),
        lambda snapshot, tape: tape["trials"][0].update(events=[{"kind": "run", "as_root": True}]),
    ],
)
def test_what_a_later_release_stored_does_not_pass_and_is_not_overwritten(kit, addition):
    kit.skill("look")
    store(kit, "look")
    paths = [kit.root / f"snapshots/look/default{end}.json" for end in ("", ".tape")]
    snapshot, tape = (json.loads(path.read_bytes()) for path in paths)
    addition(snapshot, tape)
    parts = (codec._canonical(json.dumps(part).encode()) for part in (snapshot, tape | {"checksum": ""}))
    tape["checksum"] = codec._checksum(*parts)
    kit.write(
        {str(path.relative_to(kit.root)): json.dumps(part) for path, part in zip(paths, (snapshot, tape), strict=True)}
    )
    result = results(kit)["look"]
    assert (result.verdict, result.advice) == ("inconclusive", "Upgrade skill-harness")
    assert make_plan(project_of(kit), Request(everything=True)).items == ()


@pytest.mark.parametrize("data", [b"abc\r\ndef\r\r\n\r", b"abc\r\ndefgh\r\n\0", b"abcd", b""])
def test_a_file_in_pieces_is_the_same_as_whole(tmp_path, monkeypatch, data):
    (path := tmp_path / "file").write_bytes(data)
    monkeypatch.setattr(digests, "PIECE_BYTES", 4)
    assert b"".join(digests.unix_pieces(path)) == digests.with_unix_newlines(data)


def test_a_large_asset_is_never_held_whole(kit):
    kit.skill("look")
    with (asset := kit.root / "skills/look/model.bin").open("wb") as file:
        file.truncate(64 * 2**20)
    tracemalloc.start()
    store(kit, "look")
    copy_file(asset, kit.tmp / "copy")
    verdict, peak = results(kit)["look"].verdict, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (verdict, peak < 16 * 2**20) == ("pass", True)
