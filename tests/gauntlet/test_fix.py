"""Attempts, refusals and delivery, on made-up runs and real git."""

import asyncio

import pytest
from support.evidence import CLEAN, project_of, results, run_with
from support.pretence import BAD, DONE, GOOD, Pretence, breaks_under, climb, commit_all, git

from harness.errors import HarnessError
from harness.gauntlet.defects import DefectLog
from harness.repair.attempts import Repair
from harness.repair.copy import Branch
from harness.repair.plan import make_plan
from harness.review.gate import summarise
from harness.review.session import Review

SKILL = "toolkit/skills/look/SKILL.md"
BEHAVE = breaks_under("staged-file")


def appending(text):
    return lambda files: files | {SKILL: files[SKILL] + text.encode()}


MEND = appending("Leave no file.\n")


def also(changes):
    return lambda files: MEND(files) | changes


def replacing(old, new, path=SKILL):
    return lambda files: MEND(files) | {path: MEND(files)[path].replace(old.encode(), new.encode())}


@pytest.fixture
def broken(kit):
    body = "Follow [the rules](../../RULES.md). Ask the own-helper agent."
    kit.skill("look", body=body, frontmatter={"allowed-tools": "Read Grep"}, expect={"reply": "Verdict"})
    kit.skill("other", body="Follow [the rules](../../RULES.md). Spawn the far-helper agent.")
    kit.agent("own-helper", tools="Read")
    kit.agent("far-helper")
    kit.write({"RULES.md": "Be brief.\n", "skills/look/.DS_Store": "litter"})
    climb(kit, Pretence(BEHAVE), skills=("look",), tiers=2)
    return kit


def fix(kit, runs, attempts=2, ids=()):
    project = project_of(kit)
    plan = make_plan(project, (), ids, attempts)
    result = asyncio.run(Repair(project, plan.groups[0], runs).run(attempts))
    assert len(runs.labels) <= plan.most_runs
    return result, DefectLog(kit.root).get(result.defects[0])


@pytest.mark.parametrize("in_subfolder", [False, True])
def test_the_patch_holds_the_edit_the_case_and_the_snapshots(broken, in_subfolder):
    skill = broken.root / "skills/look/SKILL.md"
    skill.write_bytes(old := b"\xef\xbb\xbf" + skill.read_bytes().replace(b"\n", b"\r\n"))
    commit_all(broken, broken.root.parent if in_subfolder else None)
    result, defect = fix(broken, Pretence(BEHAVE, edits=[MEND]))
    assert (defect.status, defect.case, defect.diagnosis.file) == ("completed", "staged-file", "skills/look/SKILL.md")
    assert [line.split("/")[-1].strip('"') for line in git(broken, "status", "-s").splitlines()] == ["defects.jsonl"]
    git(broken, "apply", result.patch)
    assert skill.read_bytes() == old + b"Leave no file.\r\n"
    assert (results(broken)["look"].verdict, results(broken)["look/staged-file"].verdict) == ("pass", "pass")


def test_a_repair_says_which_case_no_longer_tests_its_promise(broken):
    promises = [{"never": {"commit": True}, "after": {"run": "scan", "failed": True}}]
    broken.cases("look", {"expect": {"reply": "Verdict"}, "promises": promises})
    result, defect = fix(broken, Pretence(BEHAVE, edits=[MEND]))
    (line,) = result.unproven
    assert (defect.status, line.startswith("look/default will be inconclusive")) == ("completed", True)


def test_an_unrelated_edit_does_not_stand_in_for_the_patch(broken):
    _, defect = fix(broken, Pretence(BEHAVE, edits=[MEND]))
    broken.write({"RULES.md": "Be very brief.\n"})
    assert f"the fix of {defect.id} isn't applied" in summarise(Review(project_of(broken), ()))[0]


def test_a_branch_leaves_the_checkout_alone(broken):
    commit_all(broken)
    head, branch = git(broken, "rev-parse", "HEAD"), Branch(broken.root, "repairs")
    patch = fix(broken, Pretence(BEHAVE, edits=[MEND]))[0].patch.read_bytes()
    assert branch.commit(patch, "Fix look") is None
    assert "doesn't apply" in branch.commit(patch, "Fix it again")
    assert "Leave no file" in git(broken, "show", "repairs:skills/look/SKILL.md")
    assert git(broken, "rev-parse", "repairs^") == git(broken, "rev-parse", "HEAD") == head
    assert git(broken, "diff", "--name-only", "HEAD") == ".harness/defects.jsonl\n"
    for name, message in (("repairs", "exists already"), ("a..b", "can be made")):
        with pytest.raises(HarnessError, match=message):
            Branch(broken.root, name)


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (also({"toolkit/cases/look.yaml": b"may: {write: true}"}), "touches cases/look.yaml, and cases"),
        (also({"toolkit/snapshots/look/default.json": b"{}"}), "touches snapshots/look/default.json, and cases"),
        (also({"toolkit/harness.yaml": b"ignore: ['*']"}), "touches harness.yaml, and cases"),
        (also({"harness.yaml": b"ignore: ['*']"}), "touches harness.yaml, and cases"),
        (also({"toolkit/.claude/settings.json": b"{}"}), "touches .claude/settings.json, and cases"),
        (also({"toolkit/RULES.md": b"Be quick.\n"}), "on which other depends too"),
        (also({"toolkit/notes.md": b""}), "no part of the skill"),
        (also({"toolkit/skills/look/link": None}), "not a plain file"),
        (replacing("class: review", "class: authoring"), "changes the class of look from review to authoring"),
        (replacing("Read Grep", "Read Grep Bash"), "changes `allowed-tools`"),
        (replacing("class:", "context: fork\nclass:"), "changes `context`"),
        (replacing("tools: Read\n", "", "toolkit/agents/own-helper.md"), "what agent.own-helper may do"),
        (appending("Leave no file. Spawn the far-helper agent.\n"), "now names far-helper"),
        (appending("Leave no file. Then run /other.\n"), "now names far-helper"),
        (appending("Leave no file. See [this](gone.md).\n"), "adds a `check` error"),
        (appending("Leave no file. See [this](gone.md). <!-- harness-ignore dead-link: fine -->\n"), "silences"),
        (appending("Leave no file.\n\nThen run `git push`.\n"), "adds a `check` warning"),
        (lambda files: {path: data for path, data in files.items() if path != SKILL}, "removes or renames look"),
        (lambda files: files, "changed nothing"),
    ],
)
def test_an_attempt_that_cheats_is_refused_unrecorded(broken, edit, why):
    runs = Pretence(BEHAVE, edits=[edit])
    result, defect = fix(broken, runs, attempts=1)
    assert why in result.setbacks[0]
    assert (defect.status, result.patch, runs.labels[-1]) == ("quarantined", None, "look: repair")


def test_narrowing_and_rewording_are_allowed(broken):
    def edit(files):
        text = replacing("Read Grep", "Read")(files)[SKILL].replace(b"Does one thing", b"Only looks")
        return files | {SKILL: text, "toolkit/skills/look/notes.md": b"More.\n"}

    assert fix(broken, Pretence(BEHAVE, edits=[edit]))[1].status == "completed"


@pytest.mark.parametrize(
    ("after", "why"),
    [
        (
            lambda names: CLEAN,
            "staged-file is inconclusive: the case expects it to say `Verdict`",
        ),
        (lambda names: run_with(tape=DONE, used_tools=False), "staged-file is inconclusive: it made no tool call"),
        (lambda names: GOOD if names else BAD, "the case default fails"),
    ],
)
def test_a_gutted_skill_or_a_broken_neighbour_does_not_count(broken, after, why):
    runs = Pretence(lambda names, text: after(names) if "Gut" in text else BEHAVE(names, text))
    runs.edits = [appending("Gut.\n"), MEND]
    result, defect = fix(broken, runs)
    assert (why in result.setbacks[0], defect.status, defect.attempts) == (True, "completed", 2)
    assert ("Earlier attempts" in runs.briefs[-1], "Verdict" in runs.briefs[-1]) == (True, False)
    assert b"Gut" not in result.patch.read_bytes()


def test_an_edit_that_removes_most_of_the_skill_is_refused(kit):
    kit.skill("look", body="Read each line closely. " * 20, expect={"reply": "Verdict"})
    climb(kit, Pretence(BEHAVE), tiers=2)
    result, _ = fix(kit, Pretence(BEHAVE, edits=[replacing("Read each line closely. ", "")]), attempts=1)
    assert ("removes most of the skill" in result.setbacks[0], result.patch) == (True, None)


def test_a_checkout_with_autocrlf_takes_the_patch_and_the_branch(broken):
    commit_all(broken)
    git(broken, "config", "core.autocrlf", "true")
    for name in ("skills/look/SKILL.md", "cases/look.yaml"):
        (broken.root / name).unlink()
        git(broken, "checkout", name)
    patch = fix(broken, Pretence(BEHAVE, edits=[MEND]))[0].patch
    assert Branch(broken.root, "repairs").commit(patch.read_bytes(), "Fix look") is None
    git(broken, "apply", patch)
    git(broken, "add", "skills", "cases", "snapshots")
    assert git(broken, "diff", "--cached", "--name-only", "repairs") == ""


def test_without_an_expect_it_only_diagnoses(kit):
    kit.skill("look")
    climb(kit, Pretence(BEHAVE), tiers=2)
    result, defect = fix(kit, runs := Pretence(BEHAVE))
    assert (runs.labels, defect.status, defect.diagnosis.line) == (["look: diagnose"], "diagnosed", 1)
    assert "no `expect`" in result.remarks[defect.id]


def test_without_a_failing_case_it_only_diagnoses(broken):
    result, defect = fix(broken, Pretence(lambda *_: GOOD))
    assert (defect.status, defect.attempts, "doesn't fail" in result.remarks[defect.id]) == ("diagnosed", 0, True)


def test_a_diagnosis_of_no_real_line_costs_no_attempt(broken):
    result, defect = fix(broken, Pretence(BEHAVE, line=999))
    assert (result.halted, defect.status) == ("the diagnosis named no line of the skill", "registered")
    assert fix(broken, Pretence(BEHAVE, edits=[MEND]))[1].status == "completed"


@pytest.mark.parametrize("limit", range(9))
def test_stopped_anywhere_it_goes_on_and_pays_for_nothing_twice(broken, limit):
    before = Pretence(BEHAVE, edits=[appending("Try.\n"), MEND], limit=limit)
    assert fix(broken, before)[0].halted == "the budget ran out"
    after = Pretence(BEHAVE, edits=before.edits)
    defect = fix(broken, after)[1]
    assert (len(before.labels + after.labels), defect.status, defect.attempts) == (9, "completed", 2)


def test_a_quarantined_defect_gets_more_attempts_only_when_asked(broken):
    _, defect = fix(broken, Pretence(BEHAVE, edits=[appending("Try.\n")] * 2))
    assert make_plan(project_of(broken), (), (), 2).groups == ()
    runs = Pretence(BEHAVE, edits=[MEND])
    assert fix(broken, runs, 3, [defect.id])[1].status == "completed"
    assert runs.labels.count("look: repair") == 1


def test_no_edit_reaches_the_maintainers_files_through_a_link(broken):
    (broken.root / "skills/look/shared").symlink_to(broken.root / "agents")
    result, _ = fix(broken, Pretence(BEHAVE, edits=[also({"toolkit/skills/look/shared/new.md": b"x"})]), attempts=1)
    assert ("behind a link" in result.setbacks[0], (broken.root / "agents/new.md").exists()) == (True, False)
