import pytest

from harness.lint.catalogue import Family, Rule
from harness.lint.engine import check_toolkit
from harness.lint.rule import Problem, Severity
from harness.toolkit.discovery import load_toolkit

PATH = "skills/a/SKILL.md"


def checked(root, problems, **declared):
    class OneRule(Family):
        def rules(self):
            return [Rule("made-up", 1, Severity.ERROR, "", lambda subject: problems, **declared)]

    (root / PATH).parent.mkdir(parents=True)
    (root / PATH).write_text("  one two three\n")
    return check_toolkit(load_toolkit(root), families=[OneRule("", 1, "")])


@pytest.mark.parametrize(("words", "columns"), [((), (3, 16)), (["four"], (3, 16)), (["", "four", "two"], (7, 10))])
def test_the_columns_come_from_a_problems_words_and_never_from_its_message(tmp_path, words, columns):
    (finding,) = checked(tmp_path, [Problem(PATH, 1, "`three` is wrong.", "", words=words)]).findings
    assert (finding.column, finding.end_column) == columns


@pytest.mark.parametrize(("is_grouped", "causes", "reported"), [(True, 4, 1), (True, 3, 3), (False, 4, 4)])
def test_a_rule_declares_whether_its_many_causes_are_reported_as_one(tmp_path, is_grouped, causes, reported):
    problems = [Problem(PATH, 1, f"Fault {number}.", "") for number in range(causes)]
    assert len(checked(tmp_path, problems, is_grouped=is_grouped).by_cause) == reported
