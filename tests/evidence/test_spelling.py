"""Two spellings of one change to GitHub are the same behaviour."""

import shlex

import pytest

from harness.evidence.normalise import _in_one_spelling, _without_prose


def shown(command):
    return " ".join(_without_prose(_in_one_spelling(shlex.split(command))))


@pytest.mark.parametrize(
    ("command", "steady"),
    [
        ("gh pr create -b '- a list' --draft -t One --base=main", "--base main --draft --title <text> --body <text>"),
        ("gh pr create --title=One --base main -F note.md --draft", "--base main --draft --title <text> --body <text>"),
        ("gh pr review --body Fine 7 --comment", "7 --comment --body <text>"),
        ("gh issue close 3 --comment Done", "3 --comment <text>"),
        ("gh release create v1 -F notes.md dist.zip", "v1 dist.zip --notes <text>"),
    ],
)
def test_options_of_gh_have_one_order_and_spelling(command, steady):
    assert shown(command).split(" ", 3)[3] == steady


def test_other_commands_keep_theirs():
    assert shown("gh api x -F b=1 -X POST") == "gh api x -F b=1 -X POST"
