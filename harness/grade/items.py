"""The skills and agents that are graded, and their descriptions."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.toolkit.loading import siblings
from harness.toolkit.model import Component, Toolkit


class Unassessable(Exception):
    """One item can't be graded. The message gives the cause, and the other items go on."""


def graded(toolkit: Toolkit, names: Sequence[str] | None = None) -> list[Component]:
    chosen = [component for component in toolkit.select(names) if component.kind != "command"]
    if names and not chosen:
        raise HarnessError("only skills and agents are graded, and --skill names a command")
    return sorted(chosen, key=lambda component: (component.kind != "skill", component.key))


def description_of(component: Component) -> str:
    """As the model gets it, on one line."""
    keys = ("description", "when_to_use") if component.kind == "skill" else ("description",)
    return " ".join(" ".join(str(component.frontmatter.get(key) or "") for key in keys).split())


def key_line(component: Component, key: str = "description") -> int:
    return component.document.frontmatter.line_of(key)


def body_of(component: Component) -> str:
    return component.document.text[component.document.frontmatter.end :]


def is_offered(component: Component) -> bool:
    """Whether the model can choose it by itself."""
    return component.model_invocable


def field_of(toolkit: Toolkit, component: Component) -> list[Component]:
    """All that the model chooses among when it might choose this one."""
    return [other for other in siblings(toolkit, component) if other.kind == component.kind and is_offered(other)]
