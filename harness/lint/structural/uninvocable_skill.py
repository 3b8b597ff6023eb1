"""Neither the user nor the model can start a skill.

`user-invocable: false` leaves it to the model, and `disable-model-invocation: true` leaves it to the user.

Before:

    user-invocable: false
    disable-model-invocation: true

After:

    disable-model-invocation: true
"""

from collections.abc import Iterator

from harness.lint.findings import Problem, Severity
from harness.lint.subject import Subject

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Iterator[Problem]:
    for component in (*subject.skills, *subject.commands):
        if not component.user_invocable and not component.model_invocable:
            line = component.document.frontmatter.line_of("user-invocable")
            message = f"Neither the user nor the model can start this {component.kind}."
            yield Problem(component.path, line, message, "Remove `user-invocable` or `disable-model-invocation`.")
