import json

import pytest
from toolkit.builders import skill, write_files

from harness.formats.findings import json as json_report
from harness.formats.findings import text as text_report
from harness.lint.engine import accept_findings, check_toolkit, studio_verdicts
from harness.toolkit.discovery import load_toolkit

KEYS = 'argument-hint: "[quick | full]"\nuser-invocable: true\nallowed-tools: Read, Write'
BODY = """## Phase 1: Parse arguments

- `quick`: one file
- `full`: all of them

## Phase 2: Report

Ask "May I write the report?" End with PASS.

## Next steps

Stop."""
SOUND = skill("tidy", BODY, KEYS)


def toolkit(tmp_path, text, **files):
    return load_toolkit(write_files(tmp_path, {"skills/tidy/SKILL.md": text} | files))


@pytest.mark.parametrize(
    ("changes", "verdict", "rules"),
    [
        ({}, "COMPLIANT", []),
        ({"user-invocable: true\n": ""}, "NON-COMPLIANT", ["studio-fields"]),
        ({"Does one": '"Does one'}, "NON-COMPLIANT", ["studio-fields"]),
        ({"## Phase 2": "Phase 2", "## Next": "Next"}, "NON-COMPLIANT", ["studio-phases"]),
        ({"## ": "### "}, "COMPLIANT", []),
        ({"PASS": "a bypass"}, "WARNINGS", ["studio-verdict"]),
        ({"PASS": "it", "Does one": "Audits one"}, "NON-COMPLIANT", ["studio-verdict"]),
        ({"PASS": "it", "Does one thing": "Writes notes after a review"}, "WARNINGS", ["studio-verdict"]),
        ({'Ask "May I write': '"Here is'}, "NON-COMPLIANT", ["studio-ask-first"]),
        ({'Ask "May I write': '"Here is', ", Write": ""}, "WARNINGS", ["studio-ask-first"]),
        ({'Ask "May I write': 'Get approval, and write "'}, "COMPLIANT", []),
        ({"Next steps": "End"}, "WARNINGS", ["studio-handoff"]),
        ({"true\n": "true\ncontext: fork\n"}, "WARNINGS", ["studio-fork"]),
        ({"[quick | full]": ""}, "WARNINGS", ["studio-hint"]),
        ({"[quick | full]": "[quick]"}, "WARNINGS", ["studio-hint"]),
        ({"[quick | full]": "[mode]"}, "COMPLIANT", []),
    ],
)
def test_each_check(tmp_path, changes, verdict, rules):
    text = SOUND
    for old, new in changes.items():
        text = text.replace(old, new)
    [found] = studio_verdicts(toolkit(tmp_path, text))
    assert (found.verdict, found.rules) == (verdict, rules)


def test_references_are_part_of_the_skill(tmp_path):
    files = {"skills/tidy/references/phases.md": BODY}
    assert studio_verdicts(toolkit(tmp_path, skill("tidy", keys=KEYS), **files))[0].verdict == "COMPLIANT"


def test_an_unreadable_skill_is_not_assessed_and_not_counted_as_checked(tmp_path):
    files = {"skills/bad/SKILL.md": b"\xff\x00\xfe", "harness.yaml": "preset: studio"}
    result = check_toolkit(toolkit(tmp_path, SOUND, **files))
    report = json.loads(json_report(result))["studio"]
    assert (report["checked"], report["of"]) == (1, 2)
    assert [(row["skill"], row["verdict"]) for row in report["skills"]] == [
        ("bad", "NOT ASSESSED"),
        ("tidy", "COMPLIANT"),
    ]
    assert "1 of 2 skills checked. 1 COMPLIANT, 1 NOT ASSESSED, 0 WARNINGS" in text_report(result)


def test_a_baseline_makes_no_skill_compliant(tmp_path):
    kit = toolkit(tmp_path, skill("tidy"), **{"harness.yaml": "preset: studio\nbaseline: b.json"})
    accept_findings(kit)
    result = check_toolkit(kit)
    assert (result.exit_code, result.verdicts[0].verdict) == (0, "NON-COMPLIANT")
