"""An edit makes exactly the affected snapshots stale, and names the file."""

import json

import pytest
from support.evidence import recording_of, results, run_with, store
from toolkit.builders import Link

CASE = "cases:\n- fixture: own\n"


@pytest.fixture
def recorded(kit):
    kit.agent("scout", "Follow [the style](../STYLE.md). Spawn `deputy`. You report to `idle`.")
    kit.agent("deputy")
    kit.agent("idle")
    kit.skill("lead", kind=None, body="Spawn `scout`. Follow `RULES.md` §1. Afterwards, suggest `/other`.")
    kit.skill("other", kind=None)
    kit.skill("caller", kind=None)
    kit.configure(assign={"*": "house"}, classes={"house": {"extends": "review"}})
    kit.write(
        {
            "RULES.md": "# Rules\n\n## 1. Scope\n",
            "STYLE.md": "Be brief.\n",
            "README.md": "About.\n",
            "skills/lead/scripts/scan.sh": "true\n",
            "fixtures-repos/own/app.py": "x = 1\n",
            "cases/lead.yaml": CASE,
        }
    )
    store(kit, "lead")
    store(kit, "other")
    store(kit, "caller", run_with(loaded=["other"]))
    return kit


def stale(kit):
    return {name: case.reason for name, case in results(kit).items() if case.verdict == "stale"}


@pytest.mark.parametrize(
    ("path", "skills"),
    [
        ("agents/scout.md", ["lead"]),
        ("agents/deputy.md", ["lead"]),
        ("RULES.md", ["lead"]),
        ("STYLE.md", ["lead"]),
        ("skills/lead/scripts/scan.sh", ["lead"]),
        ("fixtures-repos/own/app.py", ["lead"]),
        ("skills/other/SKILL.md", ["caller", "other"]),
        ("agents/idle.md", []),
        ("README.md", []),
    ],
)
def test_an_edit(recorded, path, skills):
    with (recorded.root / path).open("a") as file:
        file.write("More.\n")
    assert stale(recorded) == dict.fromkeys(skills, f"{path} changed")


def test_a_file_that_comes_or_goes(recorded):
    (recorded.root / "skills/lead/scripts/scan.sh").rename(recorded.root / "skills/lead/scripts/look.sh")
    assert stale(recorded) == {
        "lead": "(files in skills/lead) changed; "
        "skills/lead/scripts/look.sh is new; skills/lead/scripts/scan.sh is gone"
    }


@pytest.mark.parametrize("path", ["CLAUDE.md", ".claude/settings.json", ".claude/hooks/stop.sh"])
def test_what_every_run_loads(recorded, path):
    recorded.write({path: "{}"})
    assert stale(recorded) == dict.fromkeys(["caller", "lead", "other"], f"{path} is new")


@pytest.mark.parametrize(
    ("setting", "is_input"),
    [
        *((text, True) for text in ("prompt: /lead x", "hide: [gh]", "env: {A: b}", "replies: [Yes]", "model: opus")),
        *((text, False) for text in ("may: {write: true}", "expect: {reply: x}", "script: [{say: x}]", "trials: 2")),
        ("max_turns: 50", False),
    ],
)
def test_a_setting_of_the_case(recorded, setting, is_input):
    recorded.write({"cases/lead.yaml": f"{CASE}  {setting}\n"})
    assert stale(recorded) == (
        {"lead": "a setting of the case, such as its prompt or a stand-in, changed"} if is_input else {}
    )


def test_a_script_is_an_input_of_a_scripted_snapshot(kit):
    kit.skill("look", [{"say": "a"}])
    store(kit, "look", source="script")
    kit.skill("look", [{"say": "b"}])
    assert stale(kit) == {"look": "the case's `script` changed"}


def test_a_class_line_endings_and_litter_are_no_inputs(recorded):
    recorded.configure(assign={"*": "house"}, classes={"house": {"extends": "workflow"}}, ignore=["logs/"])
    recorded.write({".gitattributes": "* text=auto\n"})
    for path in [path for path in recorded.root.rglob("*") if path.is_file()]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    recorded.write({"skills/lead/scripts/__pycache__/a.pyc": "x", "fixtures-repos/own/.DS_Store": "x"})
    assert {case.verdict for case in results(recorded).values()} == {"pass"}


def test_a_plugins_version_and_its_developers_notes_are_no_inputs(kit):
    kit.skill("lead")
    kit.write({".claude-plugin/plugin.json": '{"name": "a", "version": "1"}'})
    store(kit, "lead")
    kit.write({".claude-plugin/plugin.json": '{"version": "2", "name": "a"}', "CLAUDE.md": "Notes."})
    assert stale(kit) == {}
    kit.write({".claude-plugin/plugin.json": '{"name": "b"}'})
    assert stale(kit) == {"lead": ".claude-plugin/plugin.json changed"}


def test_max_age_days(kit):
    for name, run in (("old", run_with(tape={"date": "2020-01-01T00:00:00+00:00"})), ("new", run_with())):
        kit.skill(name)
        store(kit, name, run)
    assert stale(kit) == {}
    kit.configure(max_age_days=30)
    assert [(name, reason.endswith("max_age_days is 30")) for name, reason in stale(kit).items()] == [("old", True)]


@pytest.mark.parametrize(
    ("manifest", "command", "script"),
    [
        (False, "$CLAUDE_PROJECT_DIR/tools/guard", "tools/guard"),
        (False, "sh guard.sh", "guard.sh"),
        (False, "python3 guard.py", "guard.py"),
        (False, "node guard.js", "guard.js"),
        (True, "${CLAUDE_PLUGIN_ROOT}/tools/guard", "tools/guard"),
    ],
)
def test_the_script_of_a_hook(kit, manifest, command, script):
    hooks = json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}, "note": "see docs/guide.md or LICENSE"})
    wiring = {".claude-plugin/plugin.json": '{"name": "a", "hooks": "./own.json"}', "own.json": hooks}
    kit.skill("look")
    files = (script, "docs/guide.md", "LICENSE")
    kit.write((wiring if manifest else {".claude/settings.json": hooks}) | dict.fromkeys(files, "1"))
    store(kit, "look")
    kit.write(dict.fromkeys(files, "2"))
    assert stale(kit) == {"look": f"{script} changed"}


def test_the_hooks_of_a_plugin_in_a_folder(kit):
    kit.skill("look")
    kit.write({"one/.claude-plugin/plugin.json": '{"name": "one"}', "one/hooks/hooks.json": "{}"})
    (kit.root / "skills").rename(kit.root / "one/skills")
    store(kit, "look")
    kit.write(
        {"one/hooks/hooks.json": b'{"a": "\xff"}', "one/.claude-plugin/plugin.json": b'\xef\xbb\xbf{"name": "one"}'}
    )
    assert stale(kit) == {"look": "one/hooks/hooks.json changed"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"record": {"load": "linked"}}, {"record": {"load": "project"}}),
        ({"record": {"install": {"a": "extra"}}}, {"record": {"install": {"b": "extra"}}}),
        ({"programs": {"a": ["go"]}}, {"programs": {"b": ["go"]}}),
    ],
)
def test_how_runs_are_set_up(kit, one, other):
    kit.skill("look")
    kit.write({"extra": "1"})
    store(kit, "look")
    kit.configure(**one)
    assert stale(kit)["look"].startswith("`record.load`, `record.install` or `programs` in harness.yaml is new")
    store(kit, "look")
    kit.configure(**other)
    assert stale(kit) == {"look": "`record.load`, `record.install` or `programs` in harness.yaml changed"}


def test_installed_files_binary_files_and_links(kit):
    kit.skill("look", fixture="own")
    kit.configure(record={"install": {"a": "extra"}})
    same = {"fixtures-repos/own/a": "", "fixtures-repos/own/b": ""}
    kit.write(
        {
            "extra": "1",
            "skills/look/data": b"\0\r\n",
            "skills/look/text": "a",
            "fixtures-repos/own/c": Link("a"),
            **same,
        }
    )
    store(kit, "look")
    (kit.root / "fixtures-repos/own/c").unlink()
    kit.write(
        {"extra": "2", "skills/look/data": b"\0\n", "skills/look/text": "\ufeffa", "fixtures-repos/own/c": Link("b")}
    )
    assert stale(kit) == {"look": "extra changed; fixtures-repos/own/c changed; skills/look/data changed"}


def test_stock_fixtures_differ_in_their_digests(kit):
    kit.skill("look")
    kit.cases("look", {"name": "a", "fixture": "clean"}, {"name": "b", "fixture": "dirty"})
    clean, dirty = (recording_of(kit, "look", case=name)[2].inputs for name in "ab")
    assert clean["(stock fixture clean)"] != dirty["(stock fixture dirty)"]
