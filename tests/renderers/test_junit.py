"""The report as junitparser reads it."""

import sys

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from junitparser.cli import verify
from support.evidence import CLEAN, CRASHED, WROTE, store

from harness.formats.assessment import junit as render
from harness.verify.results import VERDICTS, Assessment, CaseResult, Stray

PASSED = CaseResult("tidy", "default", "pass")


def read(report):
    [suite] = JUnitXml.fromstring(report.encode())
    return suite


def test_each_outcome_of_a_toolkit_in_a_folder_of_its_repository(kit):
    for name, run in {"passing": CLEAN, "failing": WROTE, "crashing": CRASHED, "edited": CLEAN}.items():
        kit.skill(name)
        store(kit, name, run)
    kit.skill("edited", body="New text.")
    kit.skill("new")
    kit.skill("later")
    kit.cases("gone", {"name": "default"})
    kit.configure(exempt=["later"])
    (kit.root.parent / ".git").mkdir()
    report = kit.run("assert", "--format", "junit").stdout
    suite = read(report)
    assert {test.classname: [type(result) for result in test.result] for test in suite} == {
        "passing": [],
        "failing": [Failure],
        "later": [Skipped],
        **{name: [Error] for name in ("crashing", "edited", "new", "stray")},
    }
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (7, 1, 4, 1)
    assert {test.time for test in suite} == {0}
    assert 'file="my kit/skills/failing/SKILL.md"' in report
    assert 'file=""' not in report


@pytest.mark.parametrize(
    "assessment",
    [
        *(Assessment((PASSED, CaseResult("a", "b", verdict, reason="why"))) for verdict in VERDICTS),
        Assessment((PASSED,), strays=(Stray("cases/gone.yaml", "it has no skill"),)),
        Assessment((PASSED,), exempt=("later",)),
        Assessment((), exempt=("later",)),
        Assessment(()),
    ],
)
def test_it_is_green_only_if_assert_is_and_each_problem_has_a_text(assessment, tmp_path):
    file = tmp_path / "report.xml"
    file.write_text(render(assessment))
    assert bool(verify([str(file)])) == bool(assessment.exit_code)
    assert all(result.text for test in read(file.read_text()) if not test.is_skipped for result in test.result)


def test_no_character_breaks_the_xml():
    text = "]]> 変更 😀" + "".join(map(chr, [*range(0x10000), sys.maxunicode]))
    path = "skills/\x01\udcff<変更>/SKILL.md"
    cases = tuple(CaseResult(text, text, verdict, reason=text, path=path) for verdict in ("pass", "fail"))
    passed, failed, stray, exempt = read(render(Assessment(cases, (Stray(path, text, text),), (text,))))
    for shown in (passed.system_out, failed.name, failed.result[0].message, stray.result[0].text, exempt.classname):
        assert shown.startswith("]]> 変更 😀\\x00\\x01")
        assert "\\ud800" in shown


def test_a_models_words_name_no_attachment():
    [test] = read(render(Assessment((CaseResult("a", "b", "pass", question="[[ATTACHMENT|notes.txt]]?"),))))
    assert test.system_out == "ended on a question: [[ATTACHMENT |notes.txt]]?"
