"""What a toolkit declares beside its prose: manifests, settings, hooks, MCP servers and permission rules.

Values are given as they are written, whatever their shape. The rules of `check` say which shapes load.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from harness.toolkit.declared import Declared, NotJsonError, frontmatter_of, read_object
from harness.toolkit.model import Component, Note, Plugin, Toolkit
from harness.toolkit.tree import join, normalise

HOOKS_FILE = "hooks/hooks.json"
SERVERS_FILE = ".mcp.json"
LOCAL_SETTINGS = ".claude/settings.local.json"


class Scope(NamedTuple):
    """Whose declaration it is, which decides what its paths count from."""

    plugin: Plugin | None = None
    project: str | None = None
    """The folder that holds its `.claude/`."""
    component: Component | None = None
    """The one in whose frontmatter or body it stands."""

    @staticmethod
    def of(component: Component) -> "Scope":
        """Of several plugins that load it, the innermost is the one that it was written for."""
        plugin = max(component.plugins, key=lambda plugin: len(plugin.root), default=None)
        return Scope(plugin, None if plugin else component.project, component)


class Declaration(NamedTuple):
    value: Declared
    scope: Scope


class Hook(NamedTuple):
    event: str
    matcher: Declared
    handler: Declared
    scope: Scope


class PermissionRule(NamedTuple):
    text: str
    effect: str
    """`allow`, `ask` or `deny`."""
    source: Declared

    @property
    def tool(self) -> str:
        return self.text.partition("(")[0]

    @property
    def pattern(self) -> str | None:
        """What stands in its parentheses."""
        return self.text.partition("(")[2].removesuffix(")") if "(" in self.text else None


class Wiring:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit, self._tree = toolkit, toolkit.tree
        self._files: dict[str, Declared | None] = {}
        self.unreadable: list[Note] = []
        """The files that have been asked for, and hold no JSON object."""

    @cached_property
    def marketplaces(self) -> list[Declared]:
        """Only the root's can be added by the repository's address, so a deeper file must look like one."""
        found = ((path, self._file(path)) for path in self._toolkit.marketplaces)
        return [file for path, file in found if file and (path.count("/") == 1 or file["plugins"].exists)]

    @cached_property
    def manifests(self) -> list[Declaration]:
        """Each plugin.json, and each local plugin's entry in a marketplace."""
        entries: dict[str, list[Declared]] = {}
        for entry in (entry for marketplace in self.marketplaces for entry in marketplace["plugins"].items()):
            entries.setdefault(entry["name"].text, []).append(entry)
        found = []
        for plugin in self._toolkit.declared_plugins:
            namesakes = entries.get(str(plugin.entry.get("name")), []) if plugin.entry else []
            own = [self._file(plugin.manifest), next((e for e in namesakes if e.value == plugin.entry), None)]
            found += [Declaration(value, Scope(plugin)) for value in own if value]
        return found

    @cached_property
    def settings(self) -> list[Declaration]:
        return [
            Declaration(found, Scope(project=project))
            for project in self._toolkit.projects
            for name in (".claude/settings.json", LOCAL_SETTINGS)
            if (found := self._file(join(project, name)))
        ]

    @cached_property
    def hook_files(self) -> list[Declaration]:
        return self._plugin_files(HOOKS_FILE, "hooks")

    @cached_property
    def hook_tables(self) -> list[Declaration]:
        """Each object that maps events to their hooks."""
        tables = [Declaration(file["hooks"], scope) for file, scope in (*self.settings, *self.hook_files)]
        tables += [
            Declaration(frontmatter_of(component.document)["hooks"], Scope.of(component))
            for component in self._toolkit.components
            if isinstance(component.frontmatter.get("hooks"), dict)
            if not (component.kind == "agent" and component.plugin)
        ]
        return [table for table in (*tables, *self._inline("hooks")) if table.value.exists]

    @cached_property
    def hooks(self) -> list[Hook]:
        return [
            Hook(event.name, group["matcher"], handler, scope)
            for table, scope in self.hook_tables
            for event in table.members()
            for group in event.items()
            for handler in group["hooks"].items()
            if isinstance(handler.value, dict)
        ]

    @cached_property
    def server_files(self) -> list[Declaration]:
        files = self._plugin_files(SERVERS_FILE, "mcpServers")
        return files + [
            Declaration(found, Scope(project=project))
            for project in dict.fromkeys([".", *self._toolkit.projects])
            if (found := self._file(join(project, SERVERS_FILE))) and all(found is not file for file, _ in files)
        ]

    @cached_property
    def servers(self) -> list[Declaration]:
        """A server's name is its key. Only a plugin's file may leave out `mcpServers`."""
        tables = [
            Declaration(file if scope.plugin and not file["mcpServers"].exists else file["mcpServers"], scope)
            for file, scope in self.server_files
        ]
        return [
            Declaration(server, scope)
            for table, scope in (*tables, *self._inline("mcpServers"))
            for server in table.members()
            if not server.name.startswith(("$", "_", "//"))
        ]

    @cached_property
    def permission_rules(self) -> list[PermissionRule]:
        """Those of the settings. The runtime writes the local `allow` list by itself, so that is left out."""
        return [
            PermissionRule(rule.text, effect, rule)
            for file, _ in self.settings
            for effect in ("allow", "ask", "deny")
            if effect != "allow" or not file.document.path.endswith(LOCAL_SETTINGS)
            for rule in file["permissions"][effect].items()
            if rule.text
        ]

    def _inline(self, key: str) -> Iterator[Declaration]:
        for manifest, scope in self.manifests:
            yield from (Declaration(v, scope) for v in manifest[key].one_or_many() if isinstance(v.value, dict))

    def _plugin_files(self, usual: str, key: str) -> list[Declaration]:
        paths = [(plugin, usual) for plugin in self._toolkit.declared_plugins]
        paths += [
            (scope.plugin, value.text)
            for manifest, scope in self.manifests
            for value in manifest[key].one_or_many()
            if scope.plugin and value.text.endswith(".json")
        ]
        scopes = {normalise(plugin.root, path): Scope(plugin) for plugin, path in paths}
        return [Declaration(found, scope) for path, scope in scopes.items() if (found := self._file(path))]

    def _file(self, path: str | None) -> Declared | None:
        if not path or not self._tree.is_file(path):
            return None
        if path not in self._files:
            try:
                self._files[path] = read_object(self._tree.document(path))
            except NotJsonError as error:
                self._files[path] = None
                self.unreadable.append(Note(path, error.cause, error.line))
        return self._files[path]


def tool_prefix(server: str, plugin: Plugin | None = None) -> str:
    """How the names of a server's tools begin, up to the `__` before the tool's own."""
    return "mcp__" + re.sub(r"[^A-Za-z0-9_-]", "_", f"plugin_{plugin.name}_{server}" if plugin else server)
