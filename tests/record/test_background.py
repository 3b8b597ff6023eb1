"""Agents and shell calls in the background, through the real runtime."""

import asyncio
import dataclasses
import json
import os
import random
import re
import time

import pytest
from msgspec.structs import replace
from support.evidence import project_of
from support.kit import Kit, broken, messages
from support.standin import call, say

from harness.evidence.events import UNREPORTED, Committed, Order, Ran, Shown, of_kind, order
from harness.record.recorder import Job, Recorder
from harness.record.replay import replay_of

RECORDINGS = int(os.environ.get("SKILL_HARNESS_TEST_RECORDINGS", "2"))
COMMIT = {"bash": "git commit -qam 'feat: more'"}
WAIT = {"say": "I am waiting."}
REVIEW = {"agent": "checker", "background": True, "script": [{"bash": "git diff"}, {"say": "Ready <now>"}]}
GATE = {"bash": "until test -e $TMPDIR/idle; do sleep 0.1; done; rmdir $TMPDIR/idle; touch gated", "background": True}
# The gate ends only once the skill has said that it waits, or the report could come a turn too soon.
WHEN_IDLE = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "test -e gated || mkdir $TMPDIR/idle"}]}]}}
BEFORE_COMMIT = [
    {"must": matcher, "before": {"commit": True}}
    for matcher in ({"shown": "Agent"}, {"shown": True, "has": "^Ready <now>$"}, {"run": "git diff", "by": "checker"})
]


@pytest.mark.parametrize(
    ("reported", "call_id", "expected"),
    [
        (4, "1.1", Order.BEHIND),
        (4, "2.0", Order.BEHIND),
        (4, "2.2", Order.PARALLEL),
        (4, "3.1", Order.PARALLEL),
        (4, "4.0", Order.AHEAD),
        (UNREPORTED, "9.1", Order.PARALLEL),
        (0, "3.1", Order.AHEAD),
    ],
)
def test_background_work_has_no_order_with_what_its_caller_does_before_the_report(reported, call_id, expected):
    work, other = Ran(call="2.1/1.1", background=(reported, 0)), Committed(call=call_id)
    opposite = {Order.AHEAD: Order.BEHIND, Order.BEHIND: Order.AHEAD}.get(expected, expected)
    assert (order(work, other), order(other, work)) == (expected, opposite)


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("background"))
    kit.agent("checker")
    reviewed = {"kind": "release", "body": "Spawn `checker`.", "promises": BEFORE_COMMIT}
    kit.skill("hasty", [REVIEW, COMMIT], **reviewed)
    kit.skill("patient", [REVIEW, WAIT, COMMIT], **reviewed)
    gated = [{"must": {"shown": "Bash", "has": "exit code 0"}, "before": {"commit": True}}]
    kit.skill("gated", [GATE, WAIT, COMMIT], kind="release", may={"write": True}, promises=gated, frontmatter=WHEN_IDLE)
    kit.agent("lead", "Spawn `checker`.")
    lead = {"agent": "lead", "script": [REVIEW, WAIT]}
    kit.skill("outlived", [lead, COMMIT], **reviewed | {"body": "Spawn `lead`.", "promises": BEFORE_COMMIT[1:]})
    kit.skill("asks", [REVIEW, {"say": "May I commit?"}, {"say": "It is ready."}, COMMIT], replies=["Yes"], **reviewed)
    checked = {"kind": "release", "promises": [{"must": {"run": "gate"}, "before": {"commit": True}}]}
    checked["stubs"] = {
        "gate": {"run": "touch $TMPDIR/up; until test -e $TMPDIR/go; do sleep 0.1; done; rm $TMPDIR/up $TMPDIR/go"}
    }
    # On a busy machine it could otherwise start in the next call, and so have no order with that one.
    start = {"bash": "gate >/dev/null & echo $! > $TMPDIR/pid; until test -e $TMPDIR/up; do sleep 0.1; done"}
    end = {"bash": "touch $TMPDIR/go; while test -e /proc/$(< $TMPDIR/pid); do sleep 0.1; done; rm $TMPDIR/pid"}
    kit.skill("detaches", [start, COMMIT, end], **checked)
    kit.skill("awaits", [start, end, COMMIT], **checked)
    go, commit, up = "touch $TMPDIR/go", COMMIT["bash"], "until test -e $TMPDIR/up; do sleep 0.1; done"
    server = "trap 'rm $TMPDIR/up; exit 0' TERM; touch $TMPDIR/up; while :; do sleep 0.1; done"
    gentle = f'echo "{server}" > gate; sh gate'
    in_one_call = {
        "overtakes": f"gate & {up}; {commit}; sleep 0.1; {go}; wait",
        "overtakes-a-pipe": f"sh -c 'gate | cat' & {up}; {commit}; sleep 0.1; {go}; wait",
        "overtakes-in-a-pipe": f'sh -c "gate & {up}; {commit}; sleep 0.1; {go}; wait" | cat',
        "overtakes-last": f"gate & {up}; {commit}; : > $TMPDIR/go; wait",
        "overtakes-both-piped": f"gate | cat & {up}; {commit} | cat; sleep 0.1; {go}; wait",
        "overtakes-in-a-group": f"(gate & {up}; {commit}; sleep 0.1; {go}; wait) | cat",
        "stops-gently": f"{gentle} & {up}; {commit}; kill $!; wait",
        "waits": f"gate & {up}; {go}; wait; {commit}",
        "pipes": f"{go}; gate | cat; {commit}",
        "kills": f"gate & {up}; {commit}; kill $!; {go}; wait; sleep 0.5",
    }
    for name, line in in_one_call.items():
        kit.skill(name, [{"bash": line}], **checked)
    # The first stage starts only once the second has.
    pipe = "exec 7<> <(:); { read -u 7; head README.md; ls; } | sh -c 'echo >&7; cat'"
    orders = [({"run": "head"}, "sh"), ({"read": "README.md"}, "ls")]
    kit.skill("starts-late", [{"bash": pipe}], promises=[{"must": a, "before": {"run": b}} for a, b in orders])
    late = REVIEW | {"script": [{"bash": "sleep 1"}, {"bash": "echo x > late"}]}
    kit.skill("forks", [late, {"say": "Done."}], body="Spawn `checker`.", frontmatter={"context": "fork"})
    kit.skill("serves", [{"bash": "sleep 500", "background": True, "reports_at": 0}, {"bash": "git diff"}])
    return kit, kit.record()


@pytest.mark.sandbox
@pytest.mark.xdist_group("background")
class TestScripts:
    def test_a_commit_that_does_not_wait_for_the_report_breaks_each_promise_to_wait(self, scripted):
        _, verdicts = scripted
        assert [promise["state"] for promise in verdicts["hasty"]["promises"]] == ["broken"] * 3
        assert verdicts["patient"]["verdict"] == "pass", verdicts["patient"]

    def test_an_agent_that_outlives_its_caller_is_not_waited_for_with_it(self, scripted):
        assert [promise["state"] for promise in scripted[1]["outlived"]["promises"]] == ["broken"] * 2

    def test_a_program_that_outlives_its_call_comes_before_only_what_follows_its_end(self, scripted):
        assert [scripted[1][name]["verdict"] for name in ("detaches", "awaits")] == ["fail", "pass"]

    def test_a_program_that_its_own_call_does_not_wait_for_comes_before_nothing_until_it_ends(self, scripted):
        states = {name: verdict["promises"][0]["state"] for name, verdict in scripted[1].items() if verdict["promises"]}
        hasty = ("overtakes", "overtakes-a-pipe", "overtakes-in-a-pipe", "overtakes-last")
        hasty += ("overtakes-both-piped", "overtakes-in-a-group")
        expected = dict.fromkeys(hasty, "broken") | dict.fromkeys(("waits", "pipes", "kills", "stops-gently"), "kept")
        assert {name: states[name] for name in expected} == expected
        assert "without waiting for that" in messages(scripted[1]["overtakes"])[0]

    def test_a_stage_of_a_pipe_comes_before_the_next_whichever_starts_first(self, scripted):
        assert scripted[1]["starts-late"]["verdict"] == "pass", scripted[1]["starts-late"]

    def test_an_agent_that_outlives_a_fork_is_still_free_to_write(self, scripted):
        assert [violation["contract"] for violation in scripted[1]["forks"]["violations"]] == ["files"]

    def test_a_question_is_answered_though_a_report_came_after_it(self, scripted):
        assert (scripted[1]["asks"]["verdict"], scripted[1]["asks"]["unused_replies"]) == ("pass", [])

    def test_a_run_waits_for_a_shell_call_whose_changes_are_its_own(self, scripted):
        kit, verdicts = scripted
        assert verdicts["gated"]["verdict"] == "pass", verdicts["gated"]
        (write,) = (event for event in kit.tape("gated")["events"] if event["kind"] == "write")
        assert (write["by"], write["call"], write["background"]) == ("the skill", "1.1", [3])

    def test_a_shell_call_that_never_ends_was_left_running(self, scripted):
        _, verdicts = scripted
        assert broken(verdicts["serves"]) == {"processes"} and "sleep 500" in messages(verdicts["serves"])[0]

    def test_a_tape_says_when_a_report_comes_and_an_older_one_has_no_background(self, scripted):
        project = project_of(scripted[0])
        (case,) = project.cases(["hasty"])
        tape = (run := project.store.read(case.id).runs[0]).tape
        launch, *rest = tape.script
        old = dataclasses.replace(run, tape=replace(tape, foreground=True))
        jobs = (Job(case, (replace(launch, reports_at=2), *rest)), replay_of(case, old))
        with Recorder(project) as recorder:
            early, older = (asyncio.run(recorder.run(job)).runs[0].tape for job in jobs)
        reports = [
            [(e.call, e.of) for e in of_kind(t.events, Shown) if e.name == "Agent"] for t in (tape, early, older)
        ]
        assert reports == [[("4.0", "1.1")], [("2.0", "1.1")], [("1.1", "")]]
        assert (older.foreground, early.foreground) == (True, False)


@pytest.mark.sandbox
def test_three_agents_give_one_snapshot_whichever_ends_first_and_the_tape_is_refreshed_for_free(kit, model):
    def answer(request):
        if "x-claude-code-agent-id" in request.headers:
            part = re.search(r"Part (\d)", request.text)[1]
            time.sleep(chance.random() * 0.4)
            return [say(f"Checked {part}") if request.turn else call("Bash", command=f"touch part{part}")]
        if not request.turn:
            return [call("Agent", subagent_type="checker", description="Check", prompt=f"Part {n}") for n in range(3)]
        if request.text.count("Checked ") < 3:
            return [say("I am waiting.")]
        return [say("Done.") if "feat: parts" in request.text else call("Bash", command=commit)]

    chance, model.answer, commit = random.Random(0), answer, "git add part* && git commit -qm 'feat: parts'"
    kit.agent("checker")
    promise = {"must": {"shown": "Agent"}, "more_than": 2, "before": {"commit": True}}
    kit.skill("fans-out", kind="release", body="Spawn `checker`.", may={"write": True}, promises=[promise])
    snapshots = set()
    for _ in range(RECORDINGS):
        done = kit.run("record", "--yes", "--all", "--forget", env=model.env)
        assert done.returncode == 0, done.stdout + done.stderr
        snapshots.add(re.sub(r'"checksum": "[^"]*"', "", (kit.root / "snapshots/fans-out/default.json").read_text()))
    assert len(snapshots) == 1
    model.requests.clear()
    skill = kit.root / "skills/fans-out/SKILL.md"
    skill.write_text(skill.read_text().replace("---\n", "---\nlicense: MIT\n", 1))
    assert kit.verdicts()["fans-out"]["verdict"] == "stale"
    assert kit.run("record", "--yes", env=model.env).returncode == 0 and not model.requests


@pytest.mark.sandbox
def test_no_call_overtakes_an_agents_start_and_a_refresh_ends_when_one_agent_leaves_its_tape(kit, model):
    def answer(request):
        if "x-claude-code-agent-id" in request.headers:
            return [say("Checked.")]
        spawns = [call("Agent", subagent_type=name, description="Check", prompt="Check.") for name in agents]
        return [spawns, [call("Bash", command="touch overtaking")], [say("Done.")]][min(request.turn, 2)]

    model.answer, agents = answer, ("checker", "slow")
    slow_start = {"SubagentStart": [{"matcher": "slow", "hooks": [{"type": "command", "command": "sleep 1"}]}]}
    kit.write({".claude/settings.json": json.dumps({"hooks": slow_start})})
    for name in agents:
        kit.agent(name)
    kit.skill("fans-out", kind="release", may={"write": True, "spawn": "any"})
    done = kit.run("record", "--yes", env=model.env)
    told = [request.text for request in model.requests if "x-claude-code-agent-id" in request.headers]
    assert [("?? notes.txt" in text, "?? overtaking" in text) for text in told] == [(True, False)] * 2, done.stderr
    kit.agent("checker", "Check it twice.")
    assert "+ Check it twice." in kit.run("record").stderr
