import pytest
from toolkit.builders import agent, skill


@pytest.mark.parametrize(
    ("keys", "config", "expected"),
    [
        ("", "", ["error missing-class 1"]),
        ("metadata:\n  class: fixx", "", ["error unknown-class 5"]),
        ("class: [fix]", "", ["error unknown-class 4"]),
        ("class: notes", "classes: {notes: {extends: authoring}}", []),
        ("", "assign: {a: fix}", []),
    ],
)
def test_each_skill_needs_a_known_class(found, keys, config, expected):
    assert found({"skills/a/SKILL.md": skill("a", keys=keys), "harness.yaml": config}) == expected


def test_without_classes_there_are_only_notices(found):
    files = {
        "skills/lead/SKILL.md": skill("lead"),
        "skills/a/SKILL.md": skill("a"),
        "agents/style-judge.md": agent("x"),
    }
    assert found(files) == ["notice agent-name-mismatch 2", "notice orphan-agent 2", "notice no-classes 1"]
