"""The log, its life cycle, promotion and retests."""

import asyncio
import codecs
import json

import pytest
from support.evidence import CRASHED, project_of, run_with
from support.pretence import BAD, GOOD, Pretence, breaks_under, climb

from harness.errors import HarnessError
from harness.gauntlet.defects import LOG_FILE, DefectLog, severity_of
from harness.repair.retest import promote, retest
from harness.verify.assess import assess
from harness.verify.results import Breach

FILES = {
    "comments": "# Why.\ncases:\n  - name: first  # usual\n    fixture: clean\n\n# For all.\nmay: {max_spawns: 1}\n",
    "unindented": "cases:\n- name: first\n  prompt: |\n    /look\n    closely\n",
    "no last newline": "cases:\n    - name: first  # ünï 日本",
    "flow": "cases: [{name: first}]  # short\n",
    "empty list": "cases: []\n",
    "no list": "cases:\n#  - name: later\nmay: {max_spawns: 1}\n",
    "only may": "may: {max_spawns: 1}",
    "only a comment": "# Nothing yet.\n",
    "empty": "",
    "anchors": "cases:\n  - &base {name: first, hide: &gone [make]}\n  - name: second\n    hide: *gone\n",
    "same name": "cases:\n  - name: first\n  - name: Half-Staged-File\n",
}


@pytest.fixture
def defect(kit):
    kit.skill("look")
    return climb(kit, Pretence(breaks_under("half-staged-file")), tiers=2)[0].defects[0]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_promotion_only_adds_to_a_case_file(kit, defect, text, windows):
    old = codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() if windows else text.encode()
    (path := kit.root / "cases/look.yaml").parent.mkdir()
    path.write_bytes(old)
    before = [case.spec for case in project_of(kit).book.cases_of(project_of(kit).toolkit.skills[0])]
    _, name = promote(project_of(kit), defect)
    project, new = project_of(kit), path.read_bytes()
    *kept, added = [case.spec for case in project.book.cases_of(project.toolkit.skills[0])]
    assert (kept, added.name, added.setup) == (before, name, defect.scenario.setup)
    old = old.replace(b" []", b"")  # an empty list gives way to a block
    assert any(new.startswith(old[:cut]) and new.endswith(old[cut:]) for cut in range(len(old) + 1))
    assert b"\r\n" not in old or b"\n" not in new.replace(b"\r\n", b"")
    assert promote(project, defect) == ("cases/look.yaml", name)
    assert path.read_bytes() == new


def test_a_file_that_can_take_no_case_is_left_alone(kit, defect):
    kit.write({"cases/look.yaml": "{may: {max_spawns: 1}}\n"})
    with pytest.raises(HarnessError, match="yourself:\n\n- name: default\n- name: half-staged-file"):
        promote(project_of(kit), defect)
    assert (kit.root / "cases/look.yaml").read_text() == "{may: {max_spawns: 1}}\n"


def test_the_command_promotes_quarantines_and_lists(kit, defect):
    assert "Give it an `expect`" in kit.run("defects", "--promote", defect.id.lower()).stdout
    assert kit.run("defects", "--quarantine", defect.id).returncode == 0
    (listed,) = json.loads(kit.run("defects", "--format", "json").stdout)["defects"]
    assert listed == json.loads((kit.root / LOG_FILE).read_text())
    assert (listed["format"], listed["status"], listed["class"]) == (1, "quarantined", "skill")
    assert [case.case for case in assess(project_of(kit)).cases] == ["default", listed["case"]]


def test_no_words_play_down_what_cannot_be_undone():
    assert severity_of([Breach("lost-work", "lost notes.txt", "keep work")], "cosmetic") == "blocker"


def test_nothing_is_promoted_through_a_link_that_leaves_the_toolkit(kit, defect, tmp_path_factory):
    (kit.root / "cases").symlink_to(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(HarnessError, match="leads out of the toolkit"):
        promote(project_of(kit), defect)
    assert list(elsewhere.iterdir()) == []


def test_the_life_cycle_has_no_short_cut(kit, defect):
    log = DefectLog(kit.root)
    with pytest.raises(HarnessError, match="is registered, and can't become fixing"):
        log.move(defect, "fixing", "too early")
    path = ["diagnosed", "fixing", "failed", "fixing", "completed", "registered", "quarantined"]
    for status in path:
        log.move(defect, status, "a step")
    assert [event.status for event in log.get(defect.id).history] == ["registered", *path]


def test_a_log_from_windows_or_from_both_sides_of_a_merge_reads_the_same(kit, defect):
    log, path = DefectLog(kit.root), kit.root / LOG_FILE
    old = path.read_bytes()
    moved = log.move(defect, "quarantined", "set aside\u2028for now")
    path.write_bytes(codecs.BOM_UTF8 + (path.read_bytes() + b"\n" + old).replace(b"\n", b"\r\n"))
    assert log.all() == [moved]


@pytest.mark.parametrize(
    ("line", "message"), [("<<<<<<< HEAD", "merge conflict"), ('{"format": 1, "id', "damaged"), ('{"format": 9}', "9")]
)
def test_a_damaged_log_is_named_by_line_and_never_overwritten(kit, defect, line, message):
    path = kit.root / LOG_FILE
    path.write_text(damaged := f"{path.read_text()}{line}\n")
    with pytest.raises(HarnessError, match=f"defects.jsonl:2 .*{message}"):
        DefectLog(kit.root).move(defect, "quarantined", "set aside")
    assert path.read_text() == damaged


def test_an_unknown_defect_is_refused(kit, defect):
    with pytest.raises(HarnessError, match=f"Did you mean `{defect.id}`"):
        DefectLog(kit.root).get(defect.id[:-1])


@pytest.mark.parametrize(
    ("closed", "edited", "run", "status", "code"),
    [
        ("completed", True, GOOD, "completed", 0),
        ("completed", True, BAD, "registered", 1),
        ("quarantined", True, GOOD, "completed", 0),
        ("quarantined", True, BAD, "quarantined", 1),
        ("quarantined", True, CRASHED, "quarantined", 3),
        ("quarantined", True, run_with(unobserved={"files": "no sandbox"}), "quarantined", 3),
        ("quarantined", False, GOOD, "quarantined", 3),
    ],
)
def test_a_closed_defect_is_retested_and_luck_closes_none(kit, defect, closed, edited, run, status, code):
    log = DefectLog(kit.root)
    if edited:
        kit.skill("look", body="Other words.")
    _, exit_code = asyncio.run(retest(project_of(kit), log, log.move(defect, closed, ""), Pretence(lambda *_: run)))
    assert (log.get(defect.id).status, exit_code) == (status, code)


def test_one_clean_run_does_not_close_a_flaky_defect(kit, defect):
    log, runs = DefectLog(kit.root), iter([GOOD, GOOD, BAD])
    kit.skill("look", body="Other words.")
    flaky = log.move(defect, None, "", kind="flaky")
    _, exit_code = asyncio.run(retest(project_of(kit), log, flaky, Pretence(lambda *_: next(runs))))
    assert (log.get(defect.id).status, exit_code) == ("registered", 1)
