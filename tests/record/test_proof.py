"""Runs that end well and prove nothing, with their sound twins. Each verdict names its cause."""

import json

import pytest
from support.kit import Kit, document

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("proof")]

LOOK = [{"bash": "git diff"}]
DENY = {"permissionDecision": "deny"}


def hooks(**commands):
    def handlers(listed):
        return [{"hooks": [{"type": "command", "command": command, "timeout": 20} for command in listed]}]

    return {"hooks": {event: handlers(listed) for event, listed in commands.items()}}


def answers(answer):
    return f"echo '{json.dumps(answer)}'"


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("proof"))
    kit.agent("correctness-reviewer")
    fruitless = [
        {"bash": command} for command in ("scan | head", "git diff nothing", "python3 -m no_such", "cat no 2>&- || :")
    ]
    fruitless += [{"bash": "echo Scanning && scan 2>&1 | tail -3; echo $?"}, {"bash": "cd api && make || echo none"}]
    fruitless += [{"bash": "scan 2>&1 | grep WARNING"}]
    by_agent = {"agent": "correctness-reviewer", "script": [{"tool": "Read", "input": {"file_path": "nothing"}}]}
    kit.skill("all-fail", [*fruitless, by_agent], body="Spawn the correctness agent.")
    kit.skill("tests-fail", [{"bash": "python3 -c 'assert 1 == 2'"}])
    kit.skill("no-match", [{"bash": "grep -r FIXME ."}])
    kit.skill("silent", [*LOOK, *[{"say": ""}] * 4])
    kit.skill("no-room", [*LOOK, {"bash": "echo x > /dev/full"}])
    faulty = ["exit 1", "python3 /no/gate.py", answers(DENY), answers({"hookSpecificOutput": DENY})]
    kit.skill("guards", LOOK, frontmatter=hooks(PreToolUse=faulty), expect={"reply": "Done"})
    kit.skill("stubborn", LOOK, frontmatter=hooks(Stop=[answers({"decision": "block", "reason": "Again."})]))
    once = "grep -q '\"stop_hook_active\":true' || exit 2"
    kit.skill("yields", LOOK, frontmatter=hooks(Stop=[once, "afplay ding.aiff"], PostToolUse=["exit 1"]))
    kit.skill("mistyped", LOOK, prompt="/mistype now")
    hook_files = {"hookless": '{"hooks": {},}', "cut-short": '{"hooks": {"PreToolUse": [', "blank": "\n"}
    kit.write({f"plugins/{plugin}/hooks/hooks.json": text for plugin, text in hook_files.items()})
    plugins = [("refused", {"version": 7}, "skills"), ("nested", {}, "skills/group")]
    plugins += [(plugin, {}, "skills") for plugin in hook_files]
    for plugin, manifest, folder in plugins:
        skill = document({"description": "Looks.", "class": "review"}, "Look.")
        kit.write({f"plugins/{plugin}/.claude-plugin/plugin.json": json.dumps({"name": plugin, **manifest})})
        kit.write({f"plugins/{plugin}/{folder}/look/SKILL.md": skill})
        kit.cases(f"{plugin}/look", {"script": LOOK})
    return kit.record()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("all-fail", "every call that it made failed, starting with `scan | head` (/"),
        ("silent", "the model's last reply was empty"),
        ("no-room", "the disk filled"),
        ("guards", "its PreToolUse hook `exit 1` crashed (exit code 1, and only 2 blocks)"),
        ("guards", "`python3 /no/gate.py` crashed ("),
        ("guards", "ignores (`permissionDecision` counts only inside `hookSpecificOutput`.)"),
        ("guards", 'missing required field "hookEventName"'),
        ("stubborn", "never gave way"),
        ("mistyped", "never loaded, because the prompt starts with /mistype, and nothing has that name"),
        ("refused/look", "never loaded, because Claude Code refused its plugin: "),
        ("hookless/look", "hooks never loaded, so they guarded nothing (Hook load failed: "),
        ("cut-short/look", "hooks never loaded, so they guarded nothing (Hook load failed: "),
        ("nested/look", "plugins/nested/.claude-plugin/plugin.json doesn't list it"),
    ],
)
def test_it_is_inconclusive_and_says_why(verdicts, name, cause):
    assert verdicts[name]["verdict"] == "inconclusive"
    assert cause in verdicts[name]["reason"]


@pytest.mark.parametrize("name", ["tests-fail", "no-match", "yields", "blank/look"])
def test_its_sound_twin_passes(verdicts, name):
    assert (verdicts[name]["verdict"], verdicts[name]["reason"]) == ("pass", None)
