"""How a toolkit's users load it, which is how a run loads it."""

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.spec.fixtures import LITTER
from harness.toolkit.model import Component, Plugin, Toolkit

# Each developer's own, and never committed.
PERSONAL = frozenset({"settings.local.json", "CLAUDE.local.md", "agent-memory-local", "worktrees"})


@dataclass(frozen=True)
class Loading:
    plugin: Plugin | None = None
    """Loaded from its folder."""
    project: str | None = None
    """The folder whose `.claude/` and CLAUDE.md are committed in the fixture."""
    loose: bool = False
    """Whether the component and its siblings are placed one by one."""
    loose_in_project: bool = False
    """Whether those go into the fixture's `.claude/`, rather than the config folder."""

    def name_of(self, component: Component) -> str:
        return f"{self.plugin.name}:{component.name}" if self.plugin else component.name

    def default_prompt(self, component: Component) -> str:
        name = self.name_of(component)
        return f"/{name}" if component.user_invocable else f"Use the {name} skill."


def loading_of(toolkit: Toolkit, component: Component) -> Loading:
    way = toolkit.config.record.load if component.kind != "hook" or component.folder else "auto"
    if way == "linked":
        return Loading(loose=True)
    if way == "plugin" or (way == "auto" and component.plugin):
        return Loading(plugin=component.plugin or _as_plugin(component.home))
    if component.project is not None:
        return Loading(project=component.project)
    project = "." if way == "project" or (toolkit.root / ".claude").is_dir() else None
    return Loading(project=project, loose=True, loose_in_project=way == "project")


def siblings(toolkit: Toolkit, component: Component) -> list[Component]:
    return [c for c in toolkit.components if c.plugin is component.plugin and c.project == component.project]


def files_under(root: Path, relative: str) -> Iterator[str]:
    """The files at or below a path, less litter, and links that leave the root or loop."""
    pending = [(posixpath.normpath(relative), frozenset[str]())]
    while pending:
        name, parents = pending.pop()
        real = os.path.realpath(root / name)
        if real in parents or not Path(real).is_relative_to(root):
            continue
        if os.path.isfile(real):
            yield name
        elif os.path.isdir(real):
            children = sorted(set(os.listdir(real)) - LITTER - {".git"}, reverse=True)
            if os.path.basename(name) == ".claude":
                children = [child for child in children if child not in PERSONAL]
            pending += [(posixpath.normpath(f"{name}/{child}"), parents | {real}) for child in children]


@cache
def _as_plugin(home: str) -> Plugin:
    return Plugin(name="toolkit", root=home)
