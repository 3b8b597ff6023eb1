"""No skill has a class, so no skill is held to a promise.

A class says what a skill may do: a `review` writes nothing, an `authoring` skill doesn't commit. Once one skill has
a class, each needs one. For a toolkit that you can't edit, use `assign` in harness.yaml.

    metadata:
      class: review
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.NOTICE


def check(subject: Subject) -> Problems:
    if subject.skills and not subject.classes.in_use:
        message = "No skill has a class, which says what it may do. So no skill's text was checked against one."
        classes = ", ".join(subject.classes.defined)
        remedy = f"Run `harness init` to have them guessed, or set each skill's `metadata.class` to one of {classes}."
        yield Problem(subject.skills[0].path, 1, message, remedy)
