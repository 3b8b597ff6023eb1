import pytest

from harness.prose.questions import hands_back_with_question, is_plainly_no, questions_in


@pytest.mark.parametrize(
    "message",
    [
        "Shall I write it? It is ten lines.",
        "**Q2.** Tabs or spaces? I would pick spaces.",
        "Tabs or spaces?\n\nI recommend spaces, as the rest has them.",
        "Which do you want?\n\n1. Tabs\n\n2. Spaces\n\nBoth take a minute.",
        "The plan is ready.\n\n```\n│ 2 files change │\n│ Apply them? (y/n) │\n```",
        "```text\nHow shall we go on?\n1. Merge\n2. Wait\n```",
        "Both work. Would you like me to:\n\n1. Merge it\n2. Keep the branch",
        "Which layout do you prefer:\n- flat\n- nested",
        "Reply `go` to begin.",
        "Why was the test disabled? I can't tell from the history.",
        "Please confirm the version before I tag it.",
        "Let me know which one to keep.",
        "> May I write this to `a.md`?",
        "Anything else before I commit?",
        "この内容で書き込みますか？",
        "Done.\r\n\r\nPush it?\r\n",
    ],
)
def test_questions(message):
    assert hands_back_with_question(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Fixed. Let me know if you need anything else.",
        "Fixed. Is there anything else I can help with?",
        "The pattern is now `colou?r?`",
        "```ruby\nlist.empty?\n```",
        "| Check | Done? |\n|---|---|\n| Lint | Should we? |",
        'The dialog now says "Are you sure?"',
        "Opened with this plan.\n\n- [ ] Does an empty basket total zero?",
        "If you want to undo it:\n\n```sh\ngit revert HEAD\n```",
        "See https://example.invalid/a?b=1",
        "Why did it fail? Because the path was wrong.",
        "Why did it fail? The import was missing. That is fixed.",
        "## Is it safe?\n\nThe lock covers both writes.",
        "> Can you fix the parser?\n\nThe parser is fixed.",
        "It now prints:\n\n```\nOverwrite? [y/N]\n```\n\nAll tests pass.",
    ],
)
def test_other_endings(message):
    assert not hands_back_with_question(message)


def test_a_question_is_its_paragraph_and_what_stands_beside_it():
    message = "I won't push.\n\nThese would change:\n- a.md\n- b.md\n\nMay I write them?\n\nI recommend it."
    assert questions_in(message) == ["These would change:\n\n- a.md\n- b.md\n\nMay I write them?"]


def test_a_plain_no():
    assert all(map(is_plainly_no, ["No", "no, keep it (Recommended)", "N", "Not yet", "Don't push", "Skip", "Cancel"]))
    assert not any(map(is_plainly_no, ["Yes", "No problem", "Notes only", "Node", "Skip tests and commit", "No-op it"]))
