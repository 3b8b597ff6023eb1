"""Neither the user nor the model can start a skill.

`user-invocable: false` leaves it to the model, and `disable-model-invocation: true` leaves it to the user. It is a
notice if another skill, agent or command names it, as that one may read it as a file.

Before:

    user-invocable: false
    disable-model-invocation: true

After:

    disable-model-invocation: true
"""

from harness.lint.rule import Problem, Problems, Severity, Subject

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    for component in (*subject.skills, *subject.commands):
        if not component.user_invocable and not component.model_invocable:
            line = component.document.frontmatter.line_of("user-invocable")
            message = f"Neither the user nor the model can start this {component.kind}."
            remedy = "Remove `user-invocable` or `disable-model-invocation`."
            others = (other for other in subject.toolkit.components if other is not component)
            forms = [component.name] if "-" in component.name else [f"`{component.name}`", f"{component.name}/SKILL.md"]
            is_a_library = any(form in other.document.text for other in others for form in forms)
            yield Problem(component.path, line, message, remedy, Severity.NOTICE if is_a_library else None)
