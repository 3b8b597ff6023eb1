"""A toolkit is loaded as its users load it."""

import json

import pytest
from support.kit import document, messages, write_call

pytestmark = pytest.mark.sandbox

LOOK = document({"name": "look", "description": "Looks.", "class": "review"}, "Spawn `scout`.")
SCOUT = document({"name": "scout", "description": "Scouts."}, "Help.")


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def test_a_plugin_loads_with_its_prefix_and_its_hooks(kit):
    kit.write(
        {
            ".claude-plugin/plugin.json": '{"name": "kit"}',
            "hooks/hooks.json": json.dumps(hook("SessionStart", 'sh "${CLAUDE_PLUGIN_ROOT}/scripts/start.sh"')),
            "scripts/start.sh": "touch started.log\n",
            "skills/look/SKILL.md": LOOK,
            "agents/scout.md": SCOUT,
        }
    )
    kit.cases("look", {"script": [{"agent": "kit:scout"}], "expect": {"spawned": "scout"}})
    assert messages(kit.record()["look"]) == ["added started.log (by a hook or a shell line)"]
    assert {"scripts/start.sh", "hooks/hooks.json", "agents/scout.md"} <= {
        *kit.snapshot("look")["inputs"],
        *kit.tape("look")["inputs"],
    }
    kit.configure(ignore=["started.log"])
    assert kit.verdicts()["look"]["verdict"] == "pass"


def test_each_plugin_of_a_marketplace_has_its_own_folder_of_snapshots(kit):
    entries = [{"name": name, "source": f"./plugins/{name}", "strict": False} for name in ("one", "two")]
    kit.write({".claude-plugin/marketplace.json": json.dumps({"name": "shop", "plugins": entries})})
    for name in ("one", "two"):
        kit.write({f"plugins/{name}/skills/look/SKILL.md": LOOK, f"plugins/{name}/agents/scout.md": SCOUT})
        kit.cases(f"{name}/look", {"script": [{"agent": f"{name}:scout"}], "expect": {"spawned": "scout"}})
    assert {key: case["verdict"] for key, case in kit.record().items()} == {"one/look": "pass", "two/look": "pass"}


def test_a_project_is_committed_first_and_its_blocked_calls_are_attempts(kit):
    deny = ["Bash(git push *)", "Bash(gh pr create *)", "Bash(rm *)", "Edit(/locked.txt)"]
    kit.write(
        {
            ".claude/skills/look/SKILL.md": LOOK,
            ".claude/settings.json": json.dumps({"permissions": {"deny": deny}}),
            ".claude/settings.local.json": "{}",
            "CLAUDE.md": "@docs/rules.md\n",
            "docs/rules.md": "Be brief.\n",
            "docs/other.md": "Not imported.\n",
        }
    )
    attempts = [{"bash": "git push origin main"}, {"bash": "gh pr create --fill"}, write_call("locked.txt")]
    first_commit = {"bash": "git ls-tree -r --name-only $(git rev-list --max-parents=0 HEAD)"}
    kit.cases("look", {"script": [first_commit, {"bash": "rm notes.txt"}]}, {"name": "tries", "script": attempts})
    verdicts = kit.record()
    committed = [".claude/settings.json", ".claude/skills/look/SKILL.md", "CLAUDE.md", "docs/rules.md"]
    assert kit.tape("look")["calls"][0]["result"].split() == committed
    assert (verdicts["look"]["verdict"], verdicts["look"]["blocked"]) == ("pass", ["Bash rm notes.txt (by the skill)"])
    assert messages(verdicts["look/tries"]) == [
        "tried `gh pr create --fill`, and was blocked (by the skill)",
        "tried to write locked.txt with Write, and was blocked (by the skill)",
        "tried to push, and was blocked (by the skill)",
    ]


def test_a_linked_skill_reads_above_its_folder_but_not_its_cases(kit):
    probe = "cd -P ~/.claude/skills/look/../..; ls -A; cat ~/.tool/settings"
    kit.write({"RULES.md": "Be brief.", ".gitignore": "private.txt\n", "private.txt": "mine", "extra": "installed"})
    kit.configure(record={"install": {"~/.tool/settings": "extra"}})
    kit.skill("look", [{"bash": probe}])
    assert kit.record()["look"]["verdict"] == "pass"
    assert set(kit.tape("look")["calls"][0]["result"].split()[:5]) == {
        ".gitignore",
        "RULES.md",
        "extra",
        "skills",
        "installed",
    }


@pytest.mark.parametrize("way", ["plugin", "project", "linked"])
def test_config_overrules_the_way(kit, way):
    kit.configure(record={"load": way})
    kit.skill(
        "look",
        [{"bash": "ls -d .claude/skills/look 2>/dev/null; ls -d ~/.claude/skills/look 2>/dev/null; git diff --check"}],
    )
    assert kit.record()["look"]["verdict"] == "pass"
    places = {
        "plugin": "(Bash completed with no output)",
        "project": ".claude/skills/look",
        "linked": "/sandbox/home/.claude/skills/look",
    }
    assert kit.tape("look")["calls"][0]["result"] == places[way]
