"""`record --carry`, and what a reviewer is shown of edits that no run has met."""

import json

import pytest
from support.evidence import CLEAN, WATCHED, WROTE, project_of, results, run_with, store
from support.history import commit, git

from harness.changes.comparison import compare
from harness.evidence.effects import Commit, FileChange, Spawn, ToolWrite

BODY = "Look at the change, and tell the user what is wrong.\nIt never runs git commit.\n\n!`git status`\n"
QUOTED = [{"never": {"commit": True}, "quote": "never runs git commit"}]
SKILL = "skills/look/SKILL.md"


def opening(*paths, **more):
    return run_with(watched=(*WATCHED, "opens"), tape={"opened": paths}, **more)


def edit(kit, path, old, new):
    text = (kit.root / path).read_text()
    assert old in text
    kit.write({path: text.replace(old, new)})


def carry(kit, reason="Only words.", *flags):
    return kit.run("record", "--carry", reason, *flags)


@pytest.fixture
def look(kit):
    kit.skill("look", body=BODY, promises=QUOTED, prompt="/look closely")
    kit.write({"skills/look/count.sh": "echo 3\n", "skills/look/notes.md": "Be brief.\n"})
    store(kit, "look", opening("skills/look/count.sh", "skills/look/notes.md", loaded=["look"]))
    commit(kit.root)
    return kit


def test_a_rewording_is_carried_and_shown_until_it_is_recorded_again(look):
    edit(look, SKILL, "Look at", "Look over")
    edit(look, "skills/look/notes.md", "brief", "short")
    assert "Would carry look/default" in carry(look, "Why.", "--dry-run").stdout
    assert results(look)["look"].verdict == "stale"
    done = carry(look)
    assert (done.returncode, "carried over an edit, with no run: Only words." in done.stdout) == (0, True)
    assert json.loads((look.root / "snapshots/look/default.json").read_text())["carried"]["reasons"] == ["Only words."]
    shown = look.run("diff", "--base", "HEAD", "--fail-on-loosening")
    loosened = shown.stdout.partition("Loosened")[2]
    assert shown.returncode == 1 and all(part in loosened for part in ("Only words.", "[-at-]{+over+}", "{+short.+}"))
    assert "Nothing to carry" in carry(look).stderr
    commit(look.root)
    assert "Loosened" not in look.run("diff", "--base", "HEAD").stdout


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("skills/look/count.sh", "3", "4", "count.sh changed, which is no rewording"),
        ("cases/look.yaml", "closely", "briefly", "a setting of the case"),
        (SKILL, "never runs", "runs", "quoted instruction"),
        (SKILL, "git commit.", "git commit, unless it likes to.", "quoted instruction"),
        (SKILL, "git status", "git push", "shell command"),
        (SKILL, "name:", "allowed-tools: Bash\nname:", "`allowed-tools`"),
        (SKILL, "Look at", "word " * 41 + "Look at", "41 words changed"),
        (SKILL, "Look at", "推送" * 21 + " Look at", "42 words changed"),
        (SKILL, "Look at", "Look at @.env and", "a file that `@` brings in"),
    ],
)
def test_what_is_more_than_a_rewording_is_refused(look, path, old, new, why):
    edit(look, path, old, new)
    done = carry(look)
    assert (done.returncode, why in done.stderr, results(look)["look"].verdict) == (3, True, "stale"), done.stderr


@pytest.mark.parametrize("loses_history", [False, True])
def test_small_edits_add_up_since_the_real_run(look, loses_history):
    edit(look, SKILL, "Look at", "word " * 25 + "Look at")
    assert carry(look).returncode == 0
    if loses_history:
        (look.root / ".git").rename(look.tmp / "git")
        commit(look.root)
    edit(look, SKILL, "the user", "the user" + " more" * 25)
    assert "50 words changed since the real run" in carry(look).stderr


def test_a_failure_is_not_carried_and_nor_is_what_git_never_held(look):
    store(look, "look", WROTE)
    edit(look, SKILL, "Look at", "Look over")
    assert "it fails" in carry(look).stderr
    store(look, "look", CLEAN)
    edit(look, SKILL, "Look over", "Look into")
    assert "git doesn't hold" in carry(look).stderr
    assert results(look)["look"].verdict == "stale"
    assert carry(look, " ").returncode == carry(look, "Why.", "--all").returncode == 2


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_rename_takes_all_that_has_the_name_with_it(look, is_committed):
    look.skill("idle", kind=None, body="Read [the guide](lost.md), and then wait for the user to say more.")
    look.skill("other", body="Something else.", prompt="Help.", triggers=False)
    store(look, "other", opening(listed=True))
    look.write({"harness.yaml": "exempt: [idle]  # for now\r\nassign: {'idle': review}\r\nbaseline: base.json\r\n"})
    look.run("baseline")
    assert "skills/idle/" in (look.root / "base.json").read_text()
    commit(look.root)
    for old, new in (("look", "inspect"), ("idle", "rest")):
        (look.root / "skills" / old).rename(look.root / "skills" / new)
        edit(look, f"skills/{new}/SKILL.md", f"name: {old}", f"name: {new}")
    edit(look, "cases/look.yaml", "/look", "/inspect")
    if is_committed:
        commit(look.root)
    done = carry(look, "Renamed.")
    assert done.returncode == 0, done.stderr + done.stdout
    assert project_of(look).store.ids() == {"inspect/default", "other/default"}
    assert (
        (look.root / "harness.yaml").read_bytes().startswith(b"exempt: [rest]  # for now\r\nassign: {'rest': review}")
    )
    assert "lost.md" not in look.run("check").stdout
    shown = look.run("diff", "--base", "HEAD~1" if is_committed else "HEAD").stdout
    assert "it was look/default" in shown and "Removed cases" not in shown
    edit(look, "skills/inspect/count.sh", "3", "4")
    assert results(look)["inspect"].reason == "skills/inspect/count.sh changed"


def test_a_renamed_case_moves_but_a_trigger_case_needs_a_run_for_a_new_description(look):
    look.cases(
        "look", {"name": "close", "prompt": "/look closely"}, {"name": "quiet", "prompt": "Hi.", "triggers": False}
    )
    store(look, "look", opening(listed=True), case="quiet")
    edit(look, SKILL, "one thing", "a thing")
    carry(look)
    assert {key: case.verdict for key, case in results(look).items()} == {"look/close": "pass", "look/quiet": "stale"}


def test_the_diff_names_a_cited_file_that_no_recording_reached(kit):
    kit.write({"CONVENTIONS.md": "Never push.\n", "STYLE.md": "Be brief.\n", "README.md": "Hello.\n"})
    for name in ("a", "b"):
        kit.skill(name, body="Follow [these](../../CONVENTIONS.md) and [those](../../STYLE.md).")
        store(kit, name, opening(*["STYLE.md"] * (name == "a")))
    commit(kit.root)
    kit.write({"CONVENTIONS.md": "Always push.\n", "STYLE.md": "Be long.\n", "README.md": "Bye.\n"})
    found = json.loads(kit.run("diff", "--base", "HEAD", "--format", "json").stdout)
    assert found["unreached"] == [{"path": "CONVENTIONS.md", "cited_by": ["a", "b"]}]
    shown = kit.run("diff", "--base", "HEAD").stdout
    assert "CONVENTIONS.md, which 2 skills can read" in shown and "No change" not in shown
    kit.write({"CONVENTIONS.md": "See [more](docs/more.md).\n", "docs/more.md": "Use tabs.\n"})
    commit(kit.root)
    kit.write({"docs/more.md": "Use spaces.\n"})
    assert "docs/more.md, which 2 skills can read" in kit.run("diff", "--base", "HEAD").stdout


def test_a_conflict_is_settled_by_the_free_advice(look):
    git(look.root, "switch", "--create", "topic")
    store(look, "look", CLEAN, CLEAN)
    commit(look.root)
    git(look.root, "switch", "main")
    store(look, "look", CLEAN)
    commit(look.root)
    with pytest.raises(AssertionError):
        git(look.root, "merge", "topic")
    result = results(look)["look"]
    assert result.advice.startswith("Take one side") and "record" not in result.next
    assert "Take one side" in look.run("record", "--sandbox", "none", "--dry-run").stdout
    assert "Take one side" in look.run("diff", "--base", "HEAD").stdout
    refusal = carry(look).stderr
    assert "Take one side" in refusal and "harness record" not in refusal
    git(look.root, *result.advice.split("`")[1].split()[1:])
    assert results(look)["look"].verdict == "pass"


def test_ignored_scratch_files_leave_the_snapshots_bytes_alone(kit):
    kit.configure(ignore=["scratch/"])
    kit.skill("look")
    written = []
    for run in (
        CLEAN,
        run_with(files=[FileChange("scratch/a", "added")], tool_writes=[ToolWrite("scratch/b", "Write")]),
    ):
        store(kit, "look", run)
        written.append((kit.root / "snapshots/look/default.json").read_bytes())
    assert written[0] == written[1]
    kit.configure()
    assert results(kit)["look"].verdict == "fail"


def test_thousands_of_files_give_a_short_snapshot_and_a_whole_verdict(kit):
    paths = [f"src/part{number % 300}/{number}.py" for number in range(3000)]
    kit.write({f"fixtures-repos/big/{path}": "" for path in paths[:400]})
    kit.skill("look", kind="release", fixture="big", may={"write": ["src/**", "!src/part7/7.py"]})
    files = [*(FileChange(path, "content", len(path)) for path in paths), FileChange("src/odd", "removed")]
    store(kit, "look", run_with(files=files, commits=[Commit(1, tuple(paths))]))
    text = (kit.root / "snapshots/look/default.json").read_text()
    assert text.count("\n") < 80 and "src/… (3,000 paths)" in text and "src/odd" in text
    assert any("src/part7/7.py" in breach.message for breach in results(kit)["look"].violations)
    kit.write({"fixtures-repos/big/src/part1/1.py": "x"})
    assert results(kit)["look"].reason == "fixtures-repos/big/src/part1/1.py changed"


def rename(kit, old, new):
    (kit.root / "skills" / old).rename(kit.root / "skills" / new)
    edit(kit, f"skills/{new}/SKILL.md", f"name: {old}", f"name: {new}")


@pytest.mark.parametrize("is_recorded_since", [False, True])
def test_an_earlier_rename_does_not_stop_a_rewording(look, is_recorded_since):
    rename(look, "look", "inspect")
    edit(look, "cases/look.yaml", "/look", "/inspect")
    assert carry(look).returncode == 0
    if is_recorded_since:
        store(look, "inspect", opening(loaded=["inspect"]))
    commit(look.root)
    edit(look, "skills/inspect/SKILL.md", "Look at", "Look over")
    assert carry(look).returncode == 0


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_renamed_plugin_is_carried_once_nothing_has_its_old_name(kit, is_committed):
    manifest = ".claude-plugin/plugin.json"
    kit.write(
        {manifest: '{"name": "kit"}', "skills/look/notes.md": "Then run /kit:look, or mcp__plugin_kit_db__ask.\n"}
    )
    kit.skill("look", prompt="/kit:look closely")
    store(kit, "look", opening("skills/look/notes.md", loaded=["look"]))
    commit(kit.root)
    kit.write({manifest: '{"name": "box"}'})
    if is_committed:
        commit(kit.root)
    for path, old in (("cases/look.yaml", "kit:"), ("skills/look/notes.md", "kit:"), ("skills/look/notes.md", "_kit_")):
        assert f"{path} still names" in carry(kit).stderr
        edit(kit, path, old, old.replace("kit", "box"))
    kit.write({manifest: '{"name": "box", "agents": []}'})
    assert "plugin.json changed, which is no rewording" in carry(kit).stderr
    kit.write({manifest: '{"name": "box"}'})
    assert carry(kit).returncode == 0


def test_the_diff_holds_a_renamed_skill_against_what_it_was(look):
    rename(look, "look", "inspect")
    edit(look, "cases/look.yaml", "/look", "/inspect")
    carry(look)
    found = compare(look.root, "HEAD")
    assert (found.cases, found.unguarded, found.unreached, [each.kind for each in found.loosened]) == (
        (),
        (),
        (),
        ["carried"],
    )
    look.cases("inspect", {"prompt": "/inspect closely"})
    assert [each.subject for each in compare(look.root, "HEAD").loosened if each.kind == "promise"] == ["inspect"]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("cases/look.yaml", "/look", "/inspect"),
        ("skills/inspect/SKILL.md", "`finder`", "`hunter`"),
        ("skills/inspect/SKILL.md", "skills/look/", "skills/inspect/"),
    ],
)
def test_nothing_is_carried_while_an_old_name_is_still_called_on(kit, path, old, new):
    kit.agent("finder", "Find the bugs in the change, and list them with their places.")
    kit.skill("look", body=f"{BODY}Spawn the `finder` agent. Read skills/look/notes.md.", prompt="/look closely")
    kit.write({"skills/look/notes.md": "Be brief.\n"})
    store(kit, "look", opening(loaded=["agent.finder", "look"], spawns=[Spawn("finder", "1.1")]))
    commit(kit.root)
    rename(kit, "look", "inspect")
    (kit.root / "agents/finder.md").rename(kit.root / "agents/hunter.md")
    edit(kit, "agents/hunter.md", "finder", "hunter")
    edit(kit, "skills/inspect/SKILL.md", "`finder` agent. Read skills/look/", "`hunter` agent. Read skills/inspect/")
    edit(kit, "cases/look.yaml", "/look", "/inspect")
    edit(kit, path, new, old)
    assert f"still names `{old.strip('`')}" in carry(kit).stderr
    edit(kit, path.replace("cases/look", "cases/inspect"), old, new)
    assert carry(kit).returncode == 0
