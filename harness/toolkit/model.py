"""A toolkit, and the skills, agents and commands in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from harness.errors import HarnessError, did_you_mean
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.spec.config import Config
from harness.toolkit.claude_code import as_boolean
from harness.toolkit.shipping import Shipping
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Document, Tree

Kind = Literal["skill", "agent", "command", "hook"]
"""No toolkit lists a `hook`. It stands for the hooks and permission rules that a hook case tries."""


class Plugin(Struct, frozen=True, eq=False):
    name: str
    root: str
    manifest: str | None = None
    entry: dict[str, Any] | None = None
    """Its entry in a marketplace."""


class Component(Struct, frozen=True, eq=False):
    """Paths are relative to the toolkit's root."""

    kind: Kind
    name: str
    """What invokes it, without a plugin's prefix."""
    qualified_name: str
    """What the runtime calls it."""
    key: str
    """Its place under cases/ and snapshots/."""
    path: str
    folder: str | None
    plugin: Plugin | None
    project: str | None
    """The folder that holds its `.claude/`."""
    home: str
    """The folder that holds its `skills/`, `agents/` or `commands/`."""
    frontmatter: dict[str, Any]
    """As the runtime reads it, so empty if the runtime can't."""
    declared_class: str | None
    user_invocable: bool
    document: Document
    is_grouped: bool = False
    """Whether a skill lies deeper below its `skills/` than the runtime looks."""
    shared_with: tuple[Plugin, ...] = ()
    """The other plugins that load it too."""

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return (self.plugin, *self.shared_with) if self.plugin else ()

    @property
    def model_invocable(self) -> bool:
        return not as_boolean(self.frontmatter.get("disable-model-invocation"))


class Note(NamedTuple):
    path: str
    text: str
    line: int = 1


@dataclass(eq=False)
class Toolkit:
    root: Path
    config: Config
    tree: Tree
    components: list[Component]
    plugins: list[Plugin]
    left_out: list[Note]
    """What looks like a component but isn't one of this toolkit's, with what it is instead."""
    strays: list[str]
    """Files that are meant as skills, under a name that the runtime doesn't look for."""
    broken_manifests: list[Note]
    declared_plugins: list[Plugin]
    """As `plugins`, and also those that bring only hooks or servers."""
    marketplaces: list[str]
    projects: list[str]
    """The folders that hold a `.claude/`."""

    @cached_property
    def shipping(self) -> Shipping:
        return Shipping(self.root, self.config.record.install.values())

    @cached_property
    def skills(self) -> list[Component]:
        return [component for component in self.components if component.kind == "skill"]

    @cached_property
    def agents(self) -> list[Component]:
        return [component for component in self.components if component.kind == "agent"]

    @cached_property
    def commands(self) -> list[Component]:
        return [component for component in self.components if component.kind == "command"]

    @cached_property
    def callable_names(self) -> Names:
        """Those of the skills and commands, with and without a prefix."""
        return Names(name for kind, name in self._by_name if kind != "agent")

    @cached_property
    def agent_names(self) -> Names:
        return Names(agent.name for agent in self.agents)

    def foreign_plugin(self, name: str) -> str | None:
        """The prefix of a name, if it is that of no plugin in this toolkit."""
        prefix, colon, _ = name.partition(":")
        return prefix if colon and not self._plugin_names.misspelt_as(prefix) else None

    @cached_property
    def _plugin_names(self) -> Names:
        return Names(plugin.name for plugin in self.plugins)

    def called(self, kind: Kind, name: str) -> list[Component]:
        """All that answer to a bare or prefixed name, in any plugin."""
        return self._by_name.get((kind, name), [])

    def resolve(self, kind: Kind, name: str, near: Component) -> Component | None:
        """What `name` means in the text of `near`. Another plugin's agent needs its prefix."""
        own = self.called(kind, f"{near.plugin.name}:{name}") if near.plugin and ":" not in name else []
        candidates = [c for c in own if c.plugin is near.plugin] or self.called(kind, name)
        if kind == "agent":
            candidates = [c for c in candidates if not c.plugin or ":" in name or {*c.plugins} & {*near.plugins}]
        return min(
            candidates,
            key=lambda c: (c.plugin is not near.plugin, c.plugin is not None, c.home != near.home, c.name != name),
            default=None,
        )

    def select(self, names: Sequence[str] | None) -> list[Component]:
        """What `--skill` chooses: everything, if it isn't given."""
        if not names:
            return list(self.components)
        chosen = {component for name in names for component in self._select(name)}
        return [component for component in self.components if component in chosen]

    def _select(self, given: str) -> list[Component]:
        name = given.strip("/")
        prefix, _, rest = name.partition(".")
        found = (
            [component for component in self.components if component.key == name]
            or self.called("skill", name)
            or [*self.called("command", name), *self.called("agent", name)]
            or self._by_name.get((prefix, rest))
        )
        if not found:
            hint = did_you_mean(name, {word for c in self.components for word in (c.name, c.key)})
            hint = hint or " `harness graph` shows those that it has."
            raise HarnessError(f"{self.root} has no skill, agent or command called `{given}`.{hint}")
        return found

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Component]]:
        index: dict[tuple[str, str], list[Component]] = {}
        for component in self.components:
            names = {component.name, component.qualified_name}
            names.update(f"{plugin.name}:{component.name}" for plugin in component.shared_with)
            if component.kind != "agent" and (alias := component.document.frontmatter.meant("name")):
                names.update(f"{it.name}:{alias.removeprefix(f'{it.name}:')}" for it in component.plugins)
                names.update([alias] if component.kind == "skill" else ())
            for name in names:
                index.setdefault((component.kind, name), []).append(component)
        return index


def select_one(toolkit: Toolkit, name: str) -> Component:
    first, *others = toolkit.select([name])
    if others:
        raise HarnessError(f"`{name}` could be {' or '.join(c.key for c in (first, *others))}. Give one of those.")
    return first


_SHELL_LINE = regex(r"```!\s*((?s:.*?))```|!(?<!\S!)`([^`]+)`")


def shell_lines(component: Component) -> list[Span]:
    """Each with its shell text. Code blocks and comments don't protect one."""
    document = component.document
    if component.kind == "agent" or not document.has("!`", "```!"):
        return []
    found = _SHELL_LINE.finditer(document.text, document.frontmatter.end)
    return [Span(*match.span(match.lastindex or 0), match[match.lastindex or 0]) for match in found]
