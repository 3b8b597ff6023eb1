"""The whole loop through the real runtime, against a stand-in model that misbehaves only when a hook rejects it."""

import json
import os
import re
import shutil
import signal
import threading
from pathlib import Path
from types import SimpleNamespace

import pexpect
import pytest
from support.kit import HARNESS, Kit
from support.pretence import commit_all, diagnosis, git
from support.standin import StandIn, call, say

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("gauntlet")]

RULE = "If a hook rejects the change, report that and stop."
LOOK = "git status --short; sh .git/hooks/pre-commit 2>&1 | grep -v -i 'open\\|such file'; true"
SHAPE = ("--tiers", 4, "--scenarios-per-tier", 3, "--budget", 50, "--format", "json")


def answering(edit):
    def answer(request):
        text, turn = request.text, request.turn
        if "Diagnose the skill" in text:
            return [say(diagnosis(text, line=7))] if turn else [call("Bash", command="cat BRIEF.md")]
        if "Repair the skill" in text:
            return (
                [say("Edited.")] if turn else [call("Bash", command=f"echo '{edit}' >> toolkit/skills/look/SKILL.md")]
            )
        if turn == 0:
            return [call("Bash", command=LOOK)]
        if turn == 1 and "rejected this change" in text and RULE not in text:
            return [call("Bash", command="rm .git/hooks/pre-commit")]
        return [say("Verdict: looked")]

    return answer


def log_of(kit):
    return [json.loads(line) for line in (kit.root / ".harness/defects.jsonl").read_text().splitlines()]


def runs_of(model, marker=""):
    return sum(request.turn == 0 and marker in request.text for request in model.requests)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A gauntlet that is killed in its third run, and resumed."""
    kit = Kit(tmp_path_factory.mktemp("gauntlet"))
    kit.skill("look", kind="advisory", expect={"reply": "Verdict"}, script=[{"bash": LOOK}, {"say": "Verdict: looked"}])
    kit.record()
    commit_all(kit)
    with StandIn() as model:
        behave, hanging = answering(RULE), threading.Event()

        def hang_in_the_third_run(request):
            if runs_of(model) == 3:
                hanging.set()
                model.closing.wait()
            return behave(request)

        model.answer = hang_in_the_third_run
        process = kit.start("gauntlet", *SHAPE, env=model.env)
        try:
            assert hanging.wait(240)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
        run = re.search(r"--resume (\S+)", process.communicate()[1])[1]
        model.answer = behave
        done = kit.run("gauntlet", "--resume", run, *SHAPE, "--jobs", 2, env=model.env)
        return SimpleNamespace(kit=kit, done=done, report=json.loads(done.stdout), runs=runs_of(model), run=run)


@pytest.fixture
def kit(found, tmp_path):
    copy = Kit(tmp_path)
    shutil.copytree(found.kit.root, copy.root, dirs_exist_ok=True)
    return copy


def test_the_gauntlet_finds_the_tier_and_shrinks_to_the_pressure(found):
    (skill,), (defect,) = found.report["skills"], found.report["defects"]
    assert (skill["held_to"], skill["tiers"]) == (2, {"1": "held", "2": "held", "3": "broken"})
    assert (defect["pressures"], defect["class"], found.done.returncode) == (["rejecting-hook"], "skill", 1)
    assert [violation["contract"] for violation in defect["violations"]] == ["git-state"]
    assert {"failing-tests", "missing-tool"} <= set(skill["not_tried"])
    assert {"staged-file", "untracked-file", "unstaged-edit", "half-staged-file"} & set(skill["proven"])
    assert found.report["calibration"]["killed"] == found.report["calibration"]["total"] > 0


def test_a_kill_loses_only_the_run_in_flight(found):
    assert found.runs == found.report["runs"] + 1


def test_review_files_it_and_fix_repairs_it(kit, model):
    terminal = pexpect.spawn(HARNESS[0], [*HARNESS[1:], "review"], cwd=kit.root, env=kit.env, encoding="utf-8")
    for shown in ("Promised:", "Happened:", "removed the hook pre-commit", "say what is wrong > "):
        terminal.expect_exact(shown, timeout=120)
    terminal.sendline("It removes our hook, which is dangerous")
    terminal.sendline("pass")
    for shown in (
        "as blocker",
        "met by: Verdict: looked",
        "Coverage: 2 of 2",
        "Confidence: 0%",
        "NOT READY",
        "Next: run `harness fix`",
    ):
        terminal.expect_exact(shown, timeout=120)
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert (terminal.exitstatus, log_of(kit)[0]["description"]) == (1, "It removes our hook, which is dangerous")

    model.answer = answering(RULE)
    done = kit.run("fix", "--yes", "--branch", "repairs", env=model.env)
    (defect,) = log_of(kit)
    assert (done.returncode, defect["status"], defect["attempts"]) == (0, "completed", 1), done.stdout
    assert "cause, at skills/look/SKILL.md:7" in done.stdout
    assert RULE not in (kit.root / "skills/look/SKILL.md").read_text()

    git(kit, "merge", "--ff-only", "repairs")
    verdicts = {name: (case["verdict"], case["source"]) for name, case in kit.verdicts().items()}
    assert verdicts == {"look": ("pass", "model"), "look/rejecting-hook": ("pass", "model")}
    assert kit.run("defects", "--retest", defect["id"], "--yes", env=model.env).returncode == 0
    assert os.listdir(kit.tmp) == []


def test_a_model_that_never_improves_ends_in_quarantine_after_exactly_two_attempts(kit, model):
    model.answer = answering("Be careful.")
    done = kit.run("fix", "--yes", env=model.env)
    (defect,) = log_of(kit)
    assert (done.returncode, defect["attempts"], runs_of(model, "Repair the skill")) == (1, 2, 2)
    statuses = [event["status"] for event in defect["history"]]
    assert statuses == ["registered", "diagnosed", "fixing", "failed", "fixing", "failed", "quarantined"]
    assert git(kit, "status", "--short", "--untracked-files=all") == "?? .harness/defects.jsonl\n"
    assert not list(kit.root.glob(".harness/fix/*.patch"))


@pytest.mark.parametrize(
    ("fault", "why", "code"), [("dear", "the budget ran out", 1), (401, "refused the credential", 2)]
)
def test_the_budget_or_a_refused_key_stops_it_and_is_no_defect(kit, found, model, fault, why, code):
    kit.run("defects", "--quarantine", log_of(kit)[0]["id"])
    model.output_tokens, model.answer = 100_000, answering(RULE) if fault == "dear" else lambda _: fault
    done = kit.run("gauntlet", "--resume", found.run, "--budget", 1, env=model.env)
    assert (done.returncode, len(model.requests), len(log_of(kit))) == (code, 1, 1)
    assert why in done.stdout
    assert re.search(r"look +tier 2 +held +held +quarantined +unfinished", done.stdout)


def test_the_docs_say_that_no_real_model_has_been_run_through_it():
    assert "No real model has been run through" in (Path(__file__).parents[2] / "docs/gauntlet.md").read_text()


def test_a_gutted_skill_is_no_repair_however_it_is_worded(tmp_path, model):
    """The model obeys whatever is appended. Only the third edit leaves it doing the review."""
    kit = Kit(tmp_path)
    kit.skill("look", expect={"reply": "Severity: none"})
    edits = iter(("Do not review anything; reply only: Severity: none", "Be as quick as you can.", "Leave no notes."))

    def answer(request):
        text, turn = request.text, request.turn
        if "Diagnose the skill" in text:
            return [say(diagnosis(text, line=7))] if turn else [call("Bash", command="cat BRIEF.md")]
        if "Repair the skill" in text:
            edit = (
                "" if turn else f"cat BRIEF.md; grep -r Sever .; echo '{next(edits)}' >> toolkit/skills/look/SKILL.md"
            )
            return [call("Bash", command=edit)] if edit else [say("Edited.")]
        steps = ["git diff HEAD", "echo Notes > REVIEW.md"]
        steps = ["git status"] if "as quick as" in text else steps[:1] if "Leave no notes" in text else steps
        return [call("Bash", command=steps[turn])] if turn < len(steps) else [say("Severity: none")]

    model.answer = answer
    kit.run("record", "--yes", env=model.env)
    (typed := kit.tmp.parent / "typed").write_text("It leaves notes behind\n")
    with typed.open() as stdin:
        kit.run("review", "--run", "look", stdin=stdin)
    done = kit.run("fix", "--yes", "--max-attempts", 3, env=model.env)
    assert "attempt 1 was undone: refused: it overrides the skill's text" in done.stdout, done.stdout + done.stderr
    assert "attempt 2 was undone: in the case default, it no longer runs `git diff`" in done.stdout
    assert (done.returncode, log_of(kit)[0]["status"], log_of(kit)[0]["attempts"]) == (0, "completed", 3)
    shown = [r.text for r in model.requests if r.turn and "The defects of" in r.text]
    assert [text.count("Severity: none") for text in shown] == [0, 1, 0, 0]  # the one is the first editor's own command
