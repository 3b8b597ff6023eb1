"""A skill or agent lacks its `description`, or an agent its `name`.

Outside a plugin, an agent without either doesn't load. Elsewhere Claude Code makes do with the start of the body or
a generic line, and that is all the model has when it decides what to use. That is a warning. Commands need neither.
It is a notice for a file without frontmatter that another component names by its path, to read as a prompt.

Before:

    ---
    name: auditor
    ---

After:

    ---
    name: auditor
    description: Audits a change for leaked keys. Use before a release.
    ---
"""

from harness.lint.frontmatter import quoting
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.toolkit.model import Component
from harness.toolkit.tree import parent

SEVERITY = Severity.ERROR


def check(subject: Subject) -> Problems:
    for component in subject.parsed:
        matter = component.document.frontmatter
        description = matter.values.get("description")
        if isinstance(description, list | dict):
            message = f"`description` is read as a {'list' if isinstance(description, list) else 'map'}, not as text."
            remedy = "Put the description in quotes."
            line = matter.line_of("description")
            edits = quoting(component.document, line, "description")
            message = f"{message} {_effect(component)}"
            yield Problem(component.path, line, message, remedy, edits=edits, words=["description"])
        elif missing := [key for key in _needed(component) if not matter.meant(key)]:
            lack = f"no `{'` and no `'.join(missing)}`" if matter.present else "no frontmatter"
            remedy = f"Add `{'` and `'.join(missing)}` between two lines of `---` at the top of the file."
            loads = component.kind == "skill" or component.plugin
            message = f"This {component.kind} has {lack}. {_effect(component)}"
            # Claude Code's docs take a nameless file there for documentation.
            is_aside = not component.plugin and "name" in missing and not parent(component.path).endswith("agents")
            is_aside |= component.kind == "agent" and not matter.present and subject.is_read_by_path(component.path)
            severity = Severity.NOTICE if is_aside else Severity.WARNING if loads else None
            yield Problem(component.path, matter.line_of(missing[0]), message, remedy, severity, words=missing)


def _needed(component: Component) -> tuple[str, ...]:
    if component.kind == "agent" and not component.plugin:
        return ("name", "description")
    return () if component.kind == "command" else ("description",)


def _effect(component: Component) -> str:
    if component.kind != "agent":
        return "The start of its body is shown to the model instead."
    if not component.plugin:
        return "It doesn't load."
    return f"It loads with a generic description{'' if 'tools' in component.frontmatter else ' and every tool'}."
