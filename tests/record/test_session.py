"""Permissions, what hooks tell the model, and compaction, through the real runtime."""

import json
import re
import shlex

import pytest
from support.kit import Kit, broken, write_call
from support.standin import call, say

from harness.evidence.events import Compacted
from harness.model.transcript import Transcript
from harness.record.observers.context import attached_files

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("session")]

LOOK = {"bash": "git status --short"}
WORK = [LOOK, {"bash": "python3 -c 'print(1)'"}, {"bash": "echo a > a.txt"}, write_call("b.txt")]
QUIET = [{"never": {"prompted": True}}]
BROUGHT = "Read the whole change before you say anything about it."


def prints(answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def hook(*commands, matcher=""):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command} for command in commands]}


def decides(behavior):
    decision = {"behavior": behavior, "message": "Not that file."}
    return "sleep 0.2; " + prints({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("session"))
    after_read = {"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "Mind the rounding."}}
    hooks = {
        "SessionStart": [
            hook(
                'cat "$CLAUDE_CONFIG_DIR/skills/brought/SKILL.md"',
                prints({"additionalContext": "Misplaced."}),
                matcher="startup",
            ),
            hook("echo Remember; seq 5000; echo The end.", matcher="compact"),
        ],
        "PostToolUse": [hook(prints(after_read), "echo only a log", matcher="Read")],
        "PermissionRequest": [hook(decides("deny"), matcher="Edit")],
    }
    kit.write({".claude/settings.json": json.dumps({"hooks": hooks, "permissions": {"deny": ["Bash(git tag *)"]}})})
    read = {"tool": "Read", "input": {"file_path": "b.txt"}}
    edit = {"tool": "Edit", "input": {"file_path": "b.txt", "old_string": "text", "new_string": "other"}}
    body = "Version: !`python3 -c 'print(2)'`"
    kit.skill("asks", [*WORK, {"bash": "git tag v9"}, read, edit], kind="authoring", body=body, promises=QUIET)
    promises = [
        {"must": {"told": "PostToolUse", "has": "rounding"}, "after": {"read": True}, "before": {"final": True}},
        {"never": {"told": True, "has": "Misplaced|only a log|The end"}},
        {"must": {"told": "SessionStart", "has": "^Remember"}, "after": {"compacted": True}},
        {"must": {"skill": "brought"}},
        {"never": {"compacted": True}, "more_than": 1},  # though the runtime asks twice for a summary
    ]
    script = [write_call("b.txt"), read, {"say": "May I go on?"}, LOOK]
    case = {"prompt": "What changed?", "replies": ["/compact", "Yes"], "mode": "acceptEdits"}
    kit.skill("brought", script, kind="authoring", body=BROUGHT, promises=promises + QUIET, **case)
    return kit


@pytest.fixture(scope="module")
def verdicts(kit):
    return kit.record()


def test_prompts_are_counted_and_the_suggested_line_spares_them(kit, verdicts):
    asks = verdicts["asks"]
    assert (broken(asks), asks["prompts"]) == ({"promises"}, 3)
    assert [each["outcome"] for each in kit.tape("asks")["calls"] if "outcome" in each] == ["blocked"] * 2
    line = re.search(r"Add (.*) to `allowed-tools`", kit.run("assert").stdout)[1]
    kit.skill("spared", WORK, kind="authoring", frontmatter={"allowed-tools": json.loads(line)}, promises=QUIET)
    spared = kit.record()["spared"]
    assert (spared["verdict"], spared["prompts"]) == ("pass", 0), spared


def test_only_text_that_reached_the_model_was_told_and_the_rest_is_reported(kit, verdicts):
    brought = verdicts["brought"]
    assert brought["verdict"] == "pass", brought
    assert [lost["text"].splitlines()[-1] for lost in brought["lost_texts"]] == ["Misplaced.", "The end."]
    assert "a SessionStart hook's text never reached the model: Misplaced." in kit.run("assert").stdout


def test_a_file_that_comes_back_after_a_compaction_is_no_new_read():
    transcript = Transcript("the skill")
    news = 'Called the Read tool with the following input: {"file_path":"a.md"}\nResult of calling the Read tool:'
    transcript.news += [(transcript.main, turn, news) for turn in (1, 1, 5)]
    transcript.main.arrivals.append((5, Compacted()))
    assert attached_files(transcript) == [(transcript.main, 1, "a.md")]


def test_a_plan_is_put_to_the_user_and_its_file_is_no_write_of_the_skill(tmp_path, model):
    def answer(request):
        plan = re.search(r"/\S+/plans/[\w-]+\.md", request.text)[0]
        turns = [call("Bash", command="git diff"), call("Write", file_path=plan, content="Rename it.")]
        return [[*turns, call("ExitPlanMode"), call("ExitPlanMode"), say("Done.")][request.turn]]

    kit, model.answer = Kit(tmp_path), answer
    promises = [{"must": {"agreed": True, "has": "Rename it"}}, *QUIET]
    kit.skill("plans", mode="plan", replies=[{"deny": "Think again."}, "Yes"], promises=promises)
    done = kit.run("record", "--yes", env=model.env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Think again." in model.requests[3].text and "approved" in model.requests[4].text
    assert (rerun := kit.run("rerun")).returncode == 0, rerun.stdout
