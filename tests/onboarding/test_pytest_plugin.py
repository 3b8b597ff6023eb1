import re
import subprocess
import sys

import pytest
from support.evidence import CLEAN, WROTE, store


def run_pytest(kit, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--assert=plain", "-rA", *arguments]
    return subprocess.run(command, cwd=kit.root, env=kit.env, capture_output=True, text=True, timeout=120)


def outcomes(done):
    return {name: outcome for outcome, name in re.findall(r"^(PASSED|FAILED) \S*::(\S+)", done.stdout, re.M)}


def test_a_project_that_does_not_ask_gets_no_test_and_keeps_its_own_harness_module(kit):
    kit.skill("tidy")
    test = "import sys, harness\ndef test_mine():\n    assert harness.MINE and 'msgspec' not in sys.modules\n"
    option = "def pytest_addoption(parser):\n    parser.addoption('--harness')\n"
    kit.write({"harness.py": "MINE = True", "test_mine.py": test, "conftest.py": option})
    assert outcomes(run_pytest(kit)) == {"test_mine": "PASSED"}


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_each_case_is_a_test(kit, workers):
    for name in ("tidy", "messy", "unrecorded", "excused"):
        kit.skill(name)
    kit.configure(exempt=["excused"])
    store(kit, "tidy", source="script")
    store(kit, "messy", WROTE)
    kit.write({"cases/gone.yaml": ""})
    done = run_pytest(kit, "--skill-harness", *workers)
    assert outcomes(done) == {
        "tidy/default[scripted]": "PASSED",
        "messy/default": "FAILED",
        "unrecorded/default": "FAILED",
        "cases/gone.yaml": "FAILED",
    }
    for text in ("added REVIEW.md (by checker)", "1 skipped", "1 scripted", "harness record --skill unrecorded"):
        assert text in done.stdout


def test_the_setting_adds_cases_to_whole_runs_only_and_no_case_is_a_failure(kit):
    settings = "[pytest]\ntestpaths = tests\nharness_cases = true\nharness_root = empty\n"
    kit.write({"pytest.ini": settings, "tests/test_a.py": "def test_a(): pass", "empty/README.md": ""})
    assert outcomes(run_pytest(kit)) == {"test_a": "PASSED", "any-case": "FAILED"}
    assert outcomes(run_pytest(kit, "tests/test_a.py")) == {"test_a": "PASSED"}


def test_bad_config_is_an_error_without_a_traceback(kit):
    kit.write({"harness.yaml": "exemt: []"})
    done = run_pytest(kit, "--skill-harness")
    assert done.returncode == 2
    assert "harness.yaml:1: unknown key `exemt`" in done.stdout
    assert ".py:" not in done.stdout


OWN_TESTS = """
def test_allowed(harness_effects, harness_snapshot):
    assert harness_effects("writer") == harness_snapshot

def test_forbidden(harness_effects, harness_snapshot):
    assert harness_effects("messy") == harness_snapshot

def test_one_of_two(harness_effects):
    assert harness_effects("fickle")

def test_both(harness_runs):
    assert [len(run.effects.files) for run in harness_runs("fickle")] == [0, 1]
"""


def test_fixtures_give_effects_and_no_snapshot_update_blesses_a_violation(kit):
    for name, may_write, runs in [
        ("writer", True, [WROTE]),
        ("messy", False, [WROTE]),
        ("fickle", True, [CLEAN, WROTE]),
    ]:
        kit.skill(name, may={"write": may_write})
        store(kit, name, *runs)
    kit.write({"test_own.py": OWN_TESTS})
    assert outcomes(run_pytest(kit, "--snapshot-update")) == {
        "test_allowed": "PASSED",
        "test_forbidden": "FAILED",
        "test_one_of_two": "FAILED",
        "test_both": "PASSED",
    }
    written = (kit.root / "__snapshots__/test_own.ambr").read_text()
    assert "  files:\n    path='REVIEW.md' change='added' by='checker'\n" in written
    assert "test_forbidden" not in written
    store(kit, "writer", CLEAN)
    done = run_pytest(kit, "-k", "test_allowed", "--assert=rewrite")
    assert outcomes(done) == {"test_allowed": "FAILED"}
    assert re.search(r"- +path='REVIEW.md'", done.stdout)


def test_a_fixture_reports_bad_config_with_no_traceback(kit):
    kit.write({"harness.yaml": "exmpt: []", "test_mine.py": "def test_mine(harness_runs): ..."})
    done = run_pytest(kit)
    assert done.returncode == 1 and "harness.yaml:1: unknown key `exmpt`" in done.stdout
    assert "load_toolkit" not in done.stdout
