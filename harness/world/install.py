"""Installs a copy of the toolkit into a world, the way that its users have it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.spec.config import CONFIG_FILE
from harness.spec.fixtures import LITTER
from harness.spec.surroundings import require_inside
from harness.spec.yamlfile import as_yaml, error_at
from harness.storage import read_text
from harness.toolkit.frontmatter import parse_frontmatter
from harness.toolkit.graph import Graph
from harness.toolkit.loading import PERSONAL, Loading, files_under, loading_of, siblings
from harness.toolkit.model import Component, Plugin, Toolkit
from harness.toolkit.tree import OWN_PATHS, join
from harness.world.layout import Layout, copy_file, write_file, write_link

MAX_FILES = 50_000
MAX_BYTES = 500_000_000
_NEVER_COPIED = LITTER | PERSONAL - {"worktrees"} | {".git", ".venv", ".env", ".envrc"}
_MANIFEST_KEYS = ("name", "skills", "agents", "commands", "hooks")


@dataclass(frozen=True)
class Installation:
    """What to install. Cases with equal installations share a blueprint."""

    loading: Loading
    plugins: tuple[Plugin, ...]
    loose: tuple[Component, ...]
    cited: frozenset[str]
    """Files to copy even if they are beyond the plugin."""
    unpinned: str | None
    """A file whose `model:` is dropped, because it would beat the model that the user asked for."""
    unlisted: Component | None = None
    """One to add to its plugin's manifest."""


NOTHING = Installation(Loading(), (), (), frozenset(), None)
"""For a run without the toolkit."""


def plan_installation(
    toolkit: Toolkit, graph: Graph, component: Component, *, own_model: bool, unlisted: bool = False
) -> Installation:
    if component.kind != "hook" and toolkit.shipping.ignores(component.path):
        remedy = f"Add it with `git add --force`, or name it under `record.install` in {CONFIG_FILE}."
        raise HarnessError(f"git ignores {component.path}, so it stays out of a run. {remedy}")
    loading, inputs = loading_of(toolkit, component), graph.inputs(component)
    plugins = [loading.plugin] if loading.plugin else []
    if loading.plugin:
        needed = (c.plugin for c in toolkit.components if c.path in inputs and c.plugin)
        plugins += {plugin.root: plugin for plugin in needed if plugin.root != loading.plugin.root}.values()
    family = [c for c in siblings(toolkit, component) if not toolkit.shipping.ignores(c.path)]
    own = tuple(f"{c.folder}/" if c.folder else c.path for c in family)
    return Installation(
        loading=loading,
        plugins=tuple(plugins),
        loose=tuple(family) if loading.loose else (),
        cited=frozenset(path for path in inputs if not path.startswith(own)),
        unpinned=component.path if not own_model and "model" in component.frontmatter else None,
        unlisted=component if unlisted else None,
    )


class Installer:
    def __init__(self, toolkit: Toolkit, graph: Graph, plan: Installation, layout: Layout) -> None:
        self._toolkit, self._root, self._graph, self._plan, self._layout = toolkit, toolkit.root, graph, plan, layout
        self._files = self._bytes = 0
        self.copies: dict[Path, str] = {}
        """For each file that was copied, from the world's root, its path in the toolkit."""
        self.left_out: set[str] = set()
        """The ignored files that a run could have been expected to have."""

    def install(self) -> None:
        plan = self._plan
        if plan is NOTHING:
            return
        if plan.loading.project is not None:
            self._install_project(plan.loading.project)
        if plan.loading.loose_in_project:
            for component in plan.loose:
                self._copy_all(component.folder or component.path, self._layout.repo / ".claude" / _place(component))
        elif plan.loose:
            self._copy_toolkit(["."])
            self._link_loose()
        if plan.plugins:
            self._copy_toolkit([plugin.root for plugin in plan.plugins])
            for plugin in plan.plugins:
                self._complete_manifest(plugin)
        self._install_further_files()

    def _install_project(self, project: str) -> None:
        self._copy_all(f"{project}/.claude", self._layout.repo / ".claude")
        for name in self._graph.project_files(project):
            if Path(name).is_relative_to(project):
                self._copy_all(name, self._layout.repo / Path(name).relative_to(project))

    def _copy_toolkit(self, roots: list[str]) -> None:
        for root in roots:
            for name in self._shipped(os.path.normpath(root)):
                source, target = self._root / name, self._layout.toolkit / name
                if not source.is_symlink():
                    self._copy(name, target)
                elif (real := Path(os.path.realpath(source))).is_relative_to(self._root / root):
                    write_link(target, os.path.relpath(real, source.parent))
                else:
                    self._copy_all(name, target)
        wanted = [
            c.folder or c.path
            for c in self._toolkit.components
            if c in self._plan.loose or c.plugin in self._plan.plugins
        ]
        for name in (*wanted, *self._plan.cited):
            for file in files_under(self._root, name):
                if self._toolkit.shipping.ignores(file):
                    self.left_out.add(file)
                    continue
                real = Path(os.path.realpath(self._root / file)).relative_to(self._root)
                for path in (real.as_posix(), file):
                    if not (self._layout.toolkit / path).exists():
                        self._copy(path, self._layout.toolkit / path)

    def _shipped(self, folder: str) -> Iterator[str]:
        """What a clone would hold."""
        for entry in list(os.scandir(self._root / folder)):
            name = join(folder, entry.name)
            if entry.name in _NEVER_COPIED or name in OWN_PATHS or name == ".claude/worktrees":
                continue
            if self._toolkit.shipping.ignores(name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._shipped(name)
            elif entry.is_file() or entry.is_symlink():
                yield name

    def _link_loose(self) -> None:
        # Skills also reach their files through ~/.claude, which is the config folder on a user's machine.
        for base in (self._layout.config, self._layout.home / ".claude"):
            for component in self._plan.loose:
                link = base / _place(component)
                source = self._layout.toolkit / (component.folder or component.path)
                write_link(link, os.path.relpath(source, link.parent))

    def _complete_manifest(self, plugin: Plugin) -> None:
        """A marketplace entry can be a plugin's whole definition, and --plugin-dir reads only plugin.json."""
        path = self._layout.toolkit / plugin.root / ".claude-plugin/plugin.json"
        if not path.exists():
            entry = {key: value for key, value in (plugin.entry or {}).items() if key in _MANIFEST_KEYS}
            write_file(path, json.dumps(entry | {"name": plugin.name}).encode())
        if (added := self._plan.unlisted) and plugin == self._plan.loading.plugin:
            with suppress(ValueError, TypeError, AttributeError):  # the runtime says what is wrong with it
                manifest, key = json.loads(read_text(path, "replace")), f"{added.kind}s"
                listed, place = manifest.get(key, []), os.path.relpath(added.folder or added.path, plugin.root)
                manifest[key] = [*([listed] if isinstance(listed, str) else listed), f"./{place}"]
                if listed or added.kind == "skill":  # the other lists replace their folder, where all would load
                    write_file(path, json.dumps(manifest).encode())

    def _install_further_files(self) -> None:
        for destination, source in self._toolkit.config.record.install.items():
            base = self._layout.home if destination.startswith("~/") else self._layout.repo
            target = base / destination.removeprefix("~/")
            try:
                require_inside(destination.removeprefix("~/"))
                require_inside(source)
                if not self._copy_all(source, target):
                    raise ValueError(f"the toolkit has no `{source}` that a run may read")
                if target.is_relative_to(self._layout.home / ".claude"):
                    self._copy_all(source, self._layout.config / target.relative_to(self._layout.home / ".claude"))
            except ValueError as error:
                keys = ("record", "install", destination)
                raise error_at(self._root / CONFIG_FILE, CONFIG_FILE, keys, str(error)) from error

    def _copy_all(self, source: str, target: Path) -> bool:
        """Copies what links lead to. Tells whether there was anything to copy."""
        before = self._files
        for name in files_under(self._root, source):
            if self._toolkit.shipping.ignores(name):
                self.left_out.add(name)
            else:
                self._copy(name, target / os.path.relpath(name, source))
        return self._files > before

    def _copy(self, name: str, target: Path) -> None:
        source = (self._root / name).resolve()
        if source.relative_to(self._root).parts[0] in OWN_PATHS:
            return
        self._files, self._bytes = self._files + 1, self._bytes + source.stat().st_size
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            limit = f"{MAX_FILES:,} files or {MAX_BYTES:,} bytes"
            raise HarnessError(
                f"the toolkit is past the limit of {limit}, at {name}. Let git ignore what isn't part of it."
            )
        copy_file(source, target)
        if self._toolkit.shipping.has_crlf(name, source):
            data = source.read_bytes()
            target.write_bytes(data if b"\r\n" in data else data.replace(b"\n", b"\r\n"))
        self.copies[Path(os.path.relpath(target, self._layout.root))] = name
        if self._plan.unpinned and source == (self._root / self._plan.unpinned).resolve():
            values = parse_frontmatter(read_text(target, "replace")).values
            write_frontmatter(target, {key: value for key, value in values.items() if key != "model"})


def write_frontmatter(path: Path, values: object) -> None:
    text = read_text(path, "replace")
    path.write_text(f"---\n{as_yaml(values)}---{text[parse_frontmatter(text).end :]}", encoding="utf-8")


def _place(component: Component) -> str:
    if component.kind == "skill":
        return f"skills/{component.name}"
    return f"{component.kind}s/{component.name.replace(':', '/')}.md"
