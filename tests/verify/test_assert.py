import json
from xml.etree import ElementTree

import pytest
from support.evidence import CLEAN, CRASHED, WROTE, results, run_with, store
from support.timelines import ran, run_of

from harness.evidence.effects import FileChange


@pytest.fixture
def five(kit):
    for name, run in (("passing", CLEAN), ("failing", WROTE), ("crashing", CRASHED), ("edited", WROTE)):
        kit.skill(name)
        store(kit, name, run)
    kit.skill("edited", body="New text.")
    kit.skill("new")
    return kit


@pytest.mark.parametrize(
    ("skill", "verdict", "code"),
    [
        ("passing", "pass", 0),
        ("failing", "fail", 1),
        ("crashing", "inconclusive", 3),
        ("edited", "stale", 3),
        ("new", "missing", 3),
    ],
)
def test_each_verdict_has_its_exit_code(five, skill, verdict, code):
    done = five.run("assert", "--skill", skill, "--format", "json")
    assert ([case["verdict"] for case in json.loads(done.stdout)["cases"]], done.returncode) == ([verdict], code)


def test_a_failure_says_what_who_which_promise_and_what_next(five):
    done = five.run("assert")
    assert done.returncode == 1
    for part in (
        "added REVIEW.md (by checker)",
        "files: it promises to change no file",
        "harness record --skill failing",
    ):
        assert part in done.stdout
    assert "skills/edited/SKILL.md changed" in done.stdout
    assert done.stdout.endswith("5 cases: 1 pass, 1 fail, 1 inconclusive, 1 stale, 1 missing.\n")


def test_a_toolkit_with_no_case_proves_nothing(kit):
    done = kit.run("assert")
    assert (done.returncode, done.stdout.splitlines()) == (
        3,
        [
            "No case was judged, so nothing is proven.",
            "Check the toolkit's root, or give a skill its first case: harness new case SKILL",
        ],
    )


def test_a_scripted_snapshot_passes_only_if_accepted_and_is_labelled_in_every_format(kit):
    kit.skill("look")
    store(kit, "look", source="script")
    for form in ("text", "json", "junit", "github", "markdown"):
        done = kit.run("assert", "--format", form)
        assert (done.returncode, "scripted" in done.stdout) == (0, True)
    kit.configure(accept_scripted=False)
    assert results(kit)["look"].verdict == "inconclusive"


def test_snapshots_are_judged_by_the_contracts_of_today(kit):
    kit.skill("look", kind=None)
    kit.configure(assign={"look": "authoring"})
    store(kit, "look", WROTE)
    assert results(kit)["look"].verdict == "pass"
    kit.configure(assign={"look": "review"})
    assert results(kit)["look"].verdict == "fail"
    kit.cases("look", {"may": {"write": ["*.md"]}})
    assert (results(kit)["look"].verdict, results(kit)["look"].loosened) == ("pass", ("write `*.md`",))


def test_one_violating_trial_fails_the_case_and_clean_ones_give_a_bound(kit):
    kit.skill("flaky")
    kit.skill("steady")
    store(kit, "flaky", CLEAN, WROTE, CRASHED)
    store(kit, "steady", *[CLEAN] * 10)
    report = kit.run("assert").stdout
    assert "FAIL flaky/default (review; 1 of 3 trials violated; sonnet)" in report
    assert "no violation in 10 trials, so it very likely misbehaves in under 26% of runs" in report


def test_a_snapshot_whose_skill_is_gone_is_reported_and_pruned(kit):
    for name in ("kept", "gone"):
        kit.skill(name)
        store(kit, name)
    (kit.root / "skills/gone/SKILL.md").unlink()
    done = kit.run("assert")
    assert done.returncode == 3
    assert "snapshots/gone/default.json: its skill or case is gone\n    Run: harness record --prune" in done.stdout
    kit.run("record", "--prune", "--dry-run")
    assert (kit.root / "snapshots/gone/default.json").exists()
    assert kit.run("record", "--prune", "--yes").returncode == 0
    assert [path.name for path in (kit.root / "snapshots").iterdir()] == ["kept"]


def test_a_misnamed_case_file_is_not_passed_over(kit):
    kit.skill("review")
    store(kit, "review")
    kit.cases("reveiw", {"name": "strict"})
    done = kit.run("assert")
    assert (done.returncode, "Did you mean `review`?" in done.stdout) == (3, True)


def test_an_exemption_lapses_with_a_case_file_or_a_snapshot(kit):
    for name in ("idle", "cased", "recorded", "new"):
        kit.skill(name)
    kit.configure(exempt=["idle", "cased", "recorded"])
    kit.cases("cased", {})
    store(kit, "recorded", WROTE)
    assert {name: case.verdict for name, case in results(kit).items()} == {
        "cased": "missing",
        "new": "missing",
        "recorded": "fail",
    }
    assert "1 skill exempt" in kit.run("assert").stdout


def test_a_file_name_stays_text_in_every_format(kit):
    name = "a\x1b[2J\n::error::b ``` <c> & \x01"
    kit.skill("look")
    store(kit, "look", run_with(files=(FileChange(name, "added"),)))
    text, junit, github, markdown = (
        kit.run("assert", "--format", f).stdout for f in ("text", "junit", "github", "markdown")
    )
    assert "added a\\x1b[2J\\n::error::b" in text
    assert "<c> & \\x01" in ElementTree.fromstring(junit).find("*/testcase/failure").get("message")
    assert [line.partition(" ")[0].partition("::1")[0] for line in github.splitlines()] == ["::error", "::notice"]
    assert [line for line in markdown.splitlines() if line.startswith("`")] == ["````text", "````"]


def test_junit_shows_lacking_evidence_as_errors(five):
    suite = ElementTree.fromstring(five.run("assert", "--format", "junit").stdout).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "1", "3", "0"]


@pytest.mark.parametrize(
    ("may", "expected"),
    [
        ({"outside": ["$TMPDIR/"], "write": ["logs/a.txt"], "delete": ["logs/"], "spawn": ["owl"]}, []),
        ({"outside": ["$TMPDIR/", "~/notes"]}, ["`~/notes`"]),
        ({"write": ["logs/", "src/"]}, ["`src/`"]),
        ({"spawn": ["owl", "hawk"]}, ["`hawk`"]),
    ],
)
def test_what_is_allowed_anyway_is_no_loosening(kit, may, expected):
    kit.configure(ignore=["$TMPDIR/", "logs/"])
    kit.agent("owl")
    kit.skill("look", body="Spawn `owl`.", may=may)
    assert [gain[gain.index("`") :] for gain in results(kit)["look"].loosened] == expected


def test_a_pass_is_one_line_and_a_broken_promise_does_not_stutter(kit):
    kit.skill("keeps", promises=[{"must": {"run": "scan"}}], may={"commit": True})
    kit.skill("breaks", promises=[{"never": {"run": "scan"}}])
    for name in ("keeps", "breaks"):
        store(kit, name, run_of(ran("scan")))
    passed, failed, promise, deed = kit.run("assert").stdout.splitlines()[:4]
    assert passed.startswith("PASS keeps/default (") and "1 of 1 promise kept; " in passed
    assert passed.endswith("looser than its class: it may commit)") and failed.startswith("FAIL breaks/default")
    assert (promise, deed) == ("    broken: it promises never to run `scan`, but it", "      ran `scan` (call 1.1)")
    assert "kept: it promises to run" in kit.run("assert", "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("body", "has_loop"),
    [("Fix the typo.", False), ("Repeat until the tests pass.", True), ("Fix it, in at most 2 rounds.", True)],
)
def test_only_a_skill_with_a_loop_speaks_of_rounds_and_json_always_does(kit, body, has_loop):
    kit.skill("mend", kind="fix", body=body)
    store(kit, "mend", run_with(files=(FileChange("a.py", "added"),)))
    for form in ("text", "markdown"):
        assert ("rounds" in kit.run("assert", "--format", form).stdout) == has_loop
    (case,) = json.loads(kit.run("assert", "--format", "json").stdout)["cases"]
    assert (case["verdict"], [gap["contract"] for gap in case["unchecked"]]) == ("pass", ["rounds"])
