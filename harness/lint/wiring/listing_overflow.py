"""The descriptions of a plugin's or project's skills don't fit in the listing that the model sees.

The listing gets 1% of the model's context, which is 30,000 characters at most, and the built-in skills take a part.
Past that, some skills are listed by name alone, and the model rarely picks them. Other plugins and a smaller context
leave less room. A skill with `disable-model-invocation: true` takes none.

Shorten the descriptions, make rarely used skills manual, or split the plugin. A project can also raise
`skillListingBudgetFraction` in its settings.
"""

from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.claude_code import LISTED_CHARACTERS
from harness.toolkit.model import Component

SEVERITY = Severity.WARNING

ROOM = 25_000
"""What the built-in skills leave."""


def check(subject: Subject) -> Problems:
    raised = {scope.project for file, scope in subject.wiring.settings if file["skillListingBudgetFraction"].exists}
    together: dict[object, list[Component]] = {}
    for component in subject.toolkit.components if subject.is_whole else ():
        is_listed = component.kind != "agent" and component.model_invocable and not component.is_grouped
        # Skills that lie loose in a repository are installed one by one.
        is_listed &= bool(component.plugin) or component.kind == "command" or "skills" in component.path.split("/")
        if is_listed and "paths" not in component.frontmatter and (component.plugin or component.project not in raised):
            together.setdefault(component.plugin or component.home, []).append(component)
    for components in together.values():
        if sum(map(_length, components)) > ROOM:
            first = components[0]
            where = f"the plugin `{first.plugin.name}`" if first.plugin else "this folder"
            message = f"The descriptions of {where} overflow the listing, so some skills are shown by name alone."
            remedy = (
                f"They have {sum(map(_length, components)):,} characters, and about {ROOM:,} fit. "
                "Shorten them, or give rarely used skills `disable-model-invocation: true`."
            )
            yield Problem(first.path, first.document.frontmatter.line_of("description"), message, remedy)


def _length(component: Component) -> int:
    described = sum(len(str(component.frontmatter.get(key) or "")) for key in ("description", "when_to_use"))
    return len(f"- {component.qualified_name}: \n") + min(described, LISTED_CHARACTERS)
