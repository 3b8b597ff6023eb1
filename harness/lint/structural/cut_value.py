"""Part of a frontmatter value is dropped.

In a value without quotes, ` #` starts a comment. And the loader ends the frontmatter at the first `---`, wherever
that is. The model sees only the first 1,536 characters of a skill's `description` and `when_to_use` together.

Before:

    description: Closes tickets such as #12 when their fix is merged

After:

    description: "Closes tickets such as #12 when their fix is merged"
"""

import re

from harness.lint.frontmatter import quoting
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import LISTED_CHARACTERS

SEVERITY = Severity.WARNING

_SENTENCES = ("description", "when_to_use", "argument-hint")


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        matter = component.document.frontmatter
        for line, rest, key in matter.commented:
            comment = rest.strip()
            is_spaced = comment[1:2] in ("", " ")
            if key in _SENTENCES and not (is_spaced and rest.startswith("  ")):
                severity = Severity.NOTICE if is_spaced else None
            elif matter.values[key] is None and not is_spaced:
                severity = None
            else:
                continue
            message = f"`{key}` is cut at the `#`, which starts a comment: `{comment[:60]}` is dropped."
            # `model: #opus` and `Sorts. #TODO` may well be comments. An issue's number and a colour aren't.
            is_value = re.match(r"#\d", comment) if key in _SENTENCES else re.fullmatch(r"#[\da-fA-F]{6}", comment)
            edits = quoting(component.document, line, key) if is_value else ()
            remedy = "Put the value in quotes."
            yield Problem(component.path, line, message, remedy, severity, edits=edits, words=[key, "#"])
        listed = sum(len(matter.meant(key) or "") for key in ("description", "when_to_use"))
        if component.kind != "agent" and listed > LISTED_CHARACTERS:
            message = f"The description has {listed:,} characters, and the model sees {LISTED_CHARACTERS:,}."
            line = matter.line_of("description")
            yield Problem(component.path, line, message, "Move the details to the body.", cause="length")
        if matter.ended_early and not matter.keys_lost():
            message = "The frontmatter ends at the `---` in this line, and the rest of it is dropped."
            remedy = "Keep `---` alone on the closing line."
            yield Problem(component.path, matter.ended_early.line, message, remedy, words=["---"])
