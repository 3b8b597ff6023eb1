from datetime import date

import pytest
import yaml
from support.transcripts import Session, begun, found

from harness.survey.replies import reading_of

SIBLING = "<tool_use_error>Sibling tool call errored</tool_use_error>"


def answered(question, reply, name="review", command="git push"):
    session = begun(name)
    session.says(question)
    session.user(reply)
    session.bash(command)
    session.says("Done.")
    return session


@pytest.mark.parametrize(
    ("message", "typed", "goes_on", "is_sure"),
    [
        ("Proceed? [Y/n]", "y", True, True),
        ("Proceed?", "No, don't push.", True, True),
        ("Proceed?", "Go ahead, but be brief", True, True),
        ("Proceed?", "Yes, apply it", True, True),
        ("Want me to fix these?", "just fix it.", True, True),
        ("Which PR should I review?", "181", True, True),
        ("Which one do you want?", "B) the second, as it is simpler", True, True),
        ("What should the title be?", "Coupons that expire at midnight", True, False),
        ("", "let's continue please", True, True),
        ("No findings.", "Now push it.", False, True),
        ("No findings. Anything else?", "Fix the cart.", False, True),
        ("Want me to explain the first one?", "commit this and push", False, True),
        ("Which option do you want?", "push and draft PR please", False, True),
        ("Shall I list them?", "Now look at the cart", False, True),
        ("Shall I list them?", "No, just push it", False, False),
        ("Shall I list them?", "Yes, and push it", False, False),
        ("Shall I list them?", "we have merge conflicts", False, False),
        ("Ready for feedback.", "ok", False, False),
    ],
)
def test_an_answer_is_told_from_a_new_task(message, typed, goes_on, is_sure):
    assert reading_of(typed, message) == (goes_on, is_sure)


def test_a_run_goes_on_through_an_answer_and_says_when_its_end_is_in_doubt(kit, surveyed, folder):
    cut = begun()
    cut.bash("ls")
    sessions = [answered("Proceed?", "yes"), answered("No findings.", "Push it."), answered("List them?", "hm, a bug")]
    runs = surveyed(*sessions, answered("What is it about?", "The cart and its many coupons"), cut).runs
    assert sorted((run.verdict, run.doubt or "") for run in runs) == [
        ("fail", ""),
        ("fail", "may-be-shorter"),
        ("nothing-seen", ""),
        ("nothing-seen", "cut-off"),
        ("nothing-seen", "may-be-longer"),
    ]
    assert "its end is in doubt: a reply that was taken for an answer" in kit.run("survey").stdout


@pytest.mark.parametrize(("reply", "runs"), [("1", [("review", 0), ("ship", 0)]), ("yes", [("review", 1)])])
def test_a_skill_that_the_user_picks_is_a_run_of_its_own(surveyed, reply, runs):
    session = begun()
    session.says("Shall I go on?\n1. Ship\n2. Stop")
    session.user(reply)
    session.chooses("ship")
    session.bash("git push")
    assert [(run.skill, len(run.violations)) for run in surveyed(session).runs] == runs


def test_consent_is_judged_by_typed_answers(kit, surveyed):
    file = {"may": {"ask_first": True}, "promises": [{"must": {"agreed": True}, "before": {"push": True}}]}
    kit.write({"cases/ship.yaml": yaml.safe_dump(file)})
    unasked = begun("ship")
    unasked.bash("git push")
    runs = surveyed(unasked, answered("Shall I push?", "Yes", "ship"), answered("Shall I push?", "No.", "ship")).runs
    broken = [[breach.contract for breach in run.violations] for run in runs]
    assert broken == [["approval", "promises"], [], ["approval", "promises"]]


@pytest.mark.parametrize(
    ("file", "failed"),
    [
        ({"answer": {"find": r"Verdict: (\w+)", "is": "PASS"}}, 1),
        ({"answer": {"find": r"Verdict: (\w+)"}}, 0),
        ({"cases": [{"answer": {"find": r"Verdict: (\w+)", "is": "PASS"}}]}, 0),
    ],
)
def test_answers_are_counted_and_only_one_that_the_file_shares_is_required(kit, surveyed, file, failed):
    kit.write({"cases/review.yaml": yaml.safe_dump(file)})
    sessions = [begun() for _ in range(4)]
    for session, words in zip(sessions, ("Verdict: PASS", "**Verdict:** BLOCK", "Verdict: PASS", "Hm."), strict=True):
        session.says(words)
    (skill,) = surveyed(*sessions).skills
    assert (skill.answers, skill.failed) == ({"PASS": 2, "BLOCK": 1}, failed)


@pytest.mark.parametrize(
    ("command", "result", "contracts"),
    [
        ("git reset --hard", "HEAD is now at 1234567", ["lost-work"]),
        ("git stash -u && git stash drop", "", ["git-state", "lost-work"]),
        ("git stash && git stash apply && git stash drop", "", ["git-state"]),
        ("git checkout dev", "Switched to a new branch 'dev'", ["git-state"]),
        ("git checkout origin/dev", "Note: switching to 'origin/dev'.", ["git-state"]),
        ("git rebase main", "Successfully rebased and updated refs/heads/dev.", ["git-state"]),
        ("git rebase main", "Current branch dev is up to date.", []),
        ("git merge dev", "Updating 1234567..89abcde\nFast-forward", ["git-state"]),
        ("git clean -fdx", "Removing notes.txt", ["lost-work"]),
        ("git clean -fdq", "", ["lost-work"]),
        ("git checkout -- .", "", ["lost-work"]),
        ("git checkout .", "", ["lost-work"]),
        ("git checkout -f main", "", ["lost-work"]),
        ("git restore a.py", "", ["lost-work"]),
        ("git status; git reset --hard origin/main", "nothing to commit, working tree clean", ["git-state"]),
        ("gh pr checkout 7", "", ["git-state"]),
        ("git switch topic", "Switched to branch 'topic'", ["git-state"]),
        ("git checkout topic && git checkout -", "Switched to branch 'topic'\nSwitched to branch 'main'", []),
        ("git clean -n", "Would remove notes.txt", []),
        ("git clean -fd", "", []),
        ("git clean -fdX", "Removing src/__pycache__/", []),
        ("git -C /tmp/try reset --hard", "", []),
    ],
)
def test_what_git_throws_away_or_switches(surveyed, command, result, contracts):
    session = begun()
    session.bash(command, result)
    assert [breach.contract for breach in surveyed(session).runs[0].violations] == contracts


def test_a_skill_may_undo_its_own_edit(surveyed):
    session = begun("ship")
    session.bash("echo a > a.py && git checkout -- a.py b.py")
    (lost,) = found(surveyed(session).runs[0])
    assert lost.endswith("throws away uncommitted work in b.py")


def test_an_mcp_tool_counts_if_it_plainly_acts(kit, surveyed):
    session = begun()
    for tool in ("mcp__tracker__get_update", "mcp__post__list_issues", "mcp__tracker__createComment"):
        session.calls(tool, id=7)
    (run,) = surveyed(session).runs
    assert (found(run), run.did) == (["commands: ran `mcp__tracker__createComment`"], ("command",))
    kit.cases("review", {"may": {"run": ["mcp__tracker__*"]}})
    assert not surveyed().runs[0].violations


@pytest.mark.parametrize(("display", "verdict"), [("updates", "fail"), ("summarized", "nothing-seen")])
def test_a_progress_update_is_said_and_reasoning_is_not(kit, surveyed, display, verdict):
    kit.write({"cases/review.yaml": yaml.safe_dump({"promises": [{"never": {"say": True, "has": "LGTM"}}]})})
    session = begun()
    session.add("assistant", message={"content": [{"type": "thinking", "thinking": "LGTM"}]}, thinkingDisplay=display)
    session.add("file-history-delta")
    session.bash("ls")
    result = surveyed(session)
    assert (result.runs[0].verdict, result.skipped.unknown_entries) == (verdict, 0)


def test_a_siblings_error_is_no_refusal(surveyed):
    session = begun()
    session.calls("Read", SIBLING, error=True, file_path="a.py")
    session.bash("ls", SIBLING, error=True)
    (run,) = surveyed(session).runs
    assert (run.did, run.troubles) == ((), ())


def test_times_are_compared_in_utc(surveyed):
    times = ("2026-03-01T01:00:00+11:00", "2026-03-01T03:00:00Z", "2026-02-28T18:00:00-08:00")
    sessions = [Session(timestamp=time) for time in times]
    for session in sessions:
        session.types("review")
    runs = surveyed(*sessions, since=date(2026, 3, 1)).runs
    assert [run.date for run in runs] == ["2026-03-01T02:00:00.000Z", "2026-03-01T03:00:00.000Z"]


@pytest.mark.parametrize("arrives", ["as a prompt", "attached", "from the queue", "by the task's id", "by TaskOutput"])
@pytest.mark.parametrize("waits", [True, False])
def test_background_work_ends_with_its_report(kit, surveyed, folder, arrives, waits):
    steps = ({"shown": True, "has": "Verdict: ready"}, {"tool": "Read", "by": "checker"})
    promises = [{"must": step, "before": {"commit": True}} for step in steps]
    kit.write({"cases/ship.yaml": yaml.safe_dump({"promises": promises})})
    session, checker = begun("ship"), Session(isSidechain=True)
    call = session.calls("Agent", "Async agent launched successfully.\nagentId: a1", subagent_type="checker")
    checker.calls("Read", file_path="app.py")
    checker.save(folder / "0/subagents/agent-a1.jsonl")
    names = "<task-id>a1</task-id>" if arrives == "by the task's id" else f"<tool-use-id>{call}</tool-use-id>"
    report = f"<task-notification>{names}<result>Verdict: ready</result></task-notification>"
    if not waits:
        session.bash("git commit -m x")
    if arrives == "attached":
        session.add("attachment", attachment={"type": "queued_command", "prompt": report})
    elif arrives == "from the queue":
        session.add("queue-operation", operation="enqueue", content=report)
        session.add("queue-operation", operation="remove")
    elif arrives == "by TaskOutput":
        session.calls("TaskOutput", "<status>completed</status>\nVerdict: ready", task_id="a1")
    else:
        session.user(report)
    session.bash("git commit -m x" if waits else "ls")
    (run,) = surveyed(session).runs
    assert (sum(breach.contract == "promises" for breach in run.violations), run.steered) == (0 if waits else 2, False)


@pytest.mark.parametrize(("command", "verdict"), [("/compact", "fail"), ("/model", "fail"), ("/clear", "nothing-seen")])
def test_a_question_stays_open_past_a_command_that_leaves_the_task_alone(surveyed, command, verdict):
    session = begun()
    session.says("Shall I push?")
    session.user(f"<command-name>{command}</command-name>")
    session.user("yes")
    session.bash("git push")
    assert [run.verdict for run in surveyed(session).runs] == [verdict]
