"""The frontmatter is invalid YAML that Claude Code happens to accept.

Its loader repairs one-line values and lets the last of two equal keys win. Other tools reject the file, and one more
line in such a value loses all the metadata. `argument-hint` is exempt, as Claude Code's own docs write it this way.

Before:

    description: Sorts imports. Use when: asked to tidy

After:

    description: "Sorts imports. Use when: asked to tidy"
"""

from harness.lint.frontmatter import quoting
from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        matter = component.document.frontmatter
        for line, cause, key in matter.repaired:
            if key != "argument-hint":
                message = f"This is invalid YAML: {cause}. Claude Code repairs it, but other tools reject the file."
                remedy = "Put the value in quotes." if key else "Indent with spaces."
                edits = quoting(component.document, line, key)
                yield Problem(component.path, line, message, remedy, edits=edits, words=[key])
        for line, earlier, key in matter.repeated:
            message = f"`{key}` is given twice, so the value in {earlier} is dropped."
            yield Problem(component.path, line, message, "Keep one of them.", cause=f"repeated {key}", words=[key])
