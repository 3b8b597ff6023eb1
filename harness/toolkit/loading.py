"""Tells how a toolkit's users load it, and which hooks and deny rules come with it."""

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from harness.errors import did_you_mean
from harness.spec.cases import HOOK_PREFIX, Action, CaseSpec, Script, probes
from harness.spec.fixtures import LITTER
from harness.spec.yamlfile import Misfit
from harness.toolkit.model import Component, Plugin, Toolkit
from harness.toolkit.tree import Document, join
from harness.toolkit.wiring import HOOKS_FILE, Wiring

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


def stand_in(key: str, plugin: Plugin | None = None, path: str = ".claude/settings.json") -> Component:
    """Makes up a component for a hook case, since hooks and deny rules belong to none."""
    name = key.removeprefix(HOOK_PREFIX)
    project, home = (None, plugin.root) if plugin else (".", ".claude")
    return Component("hook", name, name, key, path, None, plugin, project, home, {}, None, False, Document(path))


def hook_case(toolkit: Toolkit, key: str, spec: CaseSpec) -> tuple[Component, CaseSpec]:
    """Whose hooks are loaded, and the case with the prompt and the script that try its calls."""
    script: Script = tuple(probe.action for probe in probes(spec))
    if spec.skill is None:
        subject, prompt = _owner(toolkit, key, spec.plugin), "Try each call."
    else:
        skill = _skill(toolkit, spec.skill)
        loading = loading_of(toolkit, skill)
        subject, prompt = replace(skill, kind="hook", key=key), loading.default_prompt(skill)
        if not skill.user_invocable:
            script = (Action(tool="Skill", input={"skill": loading.name_of(skill)}), *script)
    return subject, replace(spec, prompt=prompt, script=script, max_turns=len(script) + 1)


def _skill(toolkit: Toolkit, name: str) -> Component:
    found = [skill for skill in toolkit.skills if skill.key == name] or toolkit.called("skill", name)
    if len(found) > 1:
        raise Misfit("skill", f"several skills are called `{name}`. Give one of {', '.join(s.key for s in found)}.")
    if not found:
        raise Misfit("skill", f"there is no skill `{name}`.{did_you_mean(name, (s.key for s in toolkit.skills))}")
    return found[0]


def _owner(toolkit: Toolkit, key: str, wanted: str | bool | None) -> Component:
    """The plugin that has hooks, if there is one, as that is what ships. Else the project's settings."""
    hooks = () if wanted is False else Wiring(toolkit).hooks
    files = {hook.scope.plugin: hook.handler.document.path for hook in hooks if not hook.scope.component}
    if isinstance(wanted, str):
        plugins = [plugin for plugin in toolkit.declared_plugins if plugin.name == wanted]
        if not plugins:
            hint = did_you_mean(wanted, (plugin.name for plugin in toolkit.declared_plugins))
            raise Misfit("plugin", f"there is no plugin `{wanted}`.{hint}")
    else:
        plugins = [plugin for plugin in files if plugin]
        plugins = [plugin for plugin in plugins if key == HOOK_PREFIX + plugin.name] or plugins
    if len(plugins) > 1:
        names = ", ".join(plugin.name for plugin in plugins)
        raise Misfit("name", f"several plugins have hooks. Say whose are tried, with `plugin:` and one of {names}.")
    if not plugins:
        return stand_in(key)
    return stand_in(key, plugins[0], files.get(plugins[0], join(plugins[0].root, HOOKS_FILE)))
