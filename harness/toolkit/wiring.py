"""What a toolkit declares beside its prose: manifests, settings, hooks, MCP servers and permission rules.

Values are given as they are written, whatever their shape. The rules of `check` say which shapes load.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.toolkit.model import Component, Note, Plugin, Toolkit
from harness.toolkit.tree import Document, join, normalise

_NO_SEPARATOR = regex(r"[^\s,:]")

_Key = str | int
_Spans = dict[_Key, tuple[Span, Span]]
HOOKS_FILE = "hooks/hooks.json"
SERVERS_FILE = ".mcp.json"
LOCAL_SETTINGS = ".claude/settings.local.json"


class Declared:
    """A key that isn't there gives a value of None that doesn't `exist`, and stands where its parent does."""

    def __init__(self, document: Document, value: Any, parent: "Declared | None" = None, key: _Key = "") -> None:
        self.document, self.value, self.parent, self.key = document, value, parent, key

    def __getitem__(self, key: str) -> "Declared":
        return Declared(self.document, self.value.get(key) if isinstance(self.value, dict) else None, self, key)

    @property
    def exists(self) -> bool:
        holder = self.parent.value if self.parent else None
        return self.value is not None or isinstance(holder, list) or (isinstance(holder, dict) and self.key in holder)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    def members(self) -> list["Declared"]:
        """The values of an object. Anything else has none."""
        return [self[key] for key in self.value] if isinstance(self.value, dict) else []

    def items(self) -> list["Declared"]:
        """The items of a list. Anything else has none."""
        values = self.value if isinstance(self.value, list) else []
        return [Declared(self.document, value, self, index) for index, value in enumerate(values)]

    def one_or_many(self) -> list["Declared"]:
        return self.items() if isinstance(self.value, list) else [self] if self.exists else []

    @property
    def name(self) -> str:
        """Its key, or for an item that of its list."""
        return self.parent.name if self.parent and isinstance(self.key, int) else str(self.key)

    @property
    def span(self) -> Span:
        return self._spans[1]

    @property
    def key_span(self) -> Span:
        return self._spans[0]

    @property
    def is_json(self) -> bool:
        return not self.document.path.endswith(".md")

    @property
    def _spans(self) -> tuple[Span, Span]:
        if self.parent is None:
            return Span(0, 0), Span(0, 0)
        return self.parent._inner_spans.get(self.key) or (self.parent.key_span, self.parent.key_span)

    @cached_property
    def _inner_spans(self) -> _Spans:
        """Worked out only for what is reported."""
        if not isinstance(self.value, dict | list):
            return {}
        if self.is_json:
            return dict(_json_spans(self.document.text, self.span.start))
        return {key: (_yaml_span(name), _yaml_span(node)) for key, (name, node) in self._inner_nodes.items()}

    @cached_property
    def _inner_nodes(self) -> dict[_Key, tuple[yaml.Node, yaml.Node]]:
        if self.parent:
            node = self.parent._inner_nodes.get(self.key, (None, None))[1]
        else:
            node = _frontmatter_node(self.document)
        if isinstance(node, yaml.MappingNode):
            return {str(name.value): (name, value) for name, value in node.value}
        return dict(enumerate((item, item) for item in node.value)) if isinstance(node, yaml.SequenceNode) else {}


class NotJsonError(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        self.cause, self.line = cause, line


def read_object(document: Document) -> Declared:
    try:
        value = json.loads(document.text)
    except json.JSONDecodeError as error:
        raise NotJsonError(document.problem or f"it is not valid JSON ({error.msg})", error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise NotJsonError("it is nested too deeply, or holds a number that is too long") from error
    if not isinstance(value, dict):
        raise NotJsonError("it is not a JSON object")
    return Declared(document, value)


def frontmatter_of(document: Document) -> Declared:
    return Declared(document, document.frontmatter.values)


def _json_spans(text: str, start: int) -> Iterator[tuple[_Key, tuple[Span, Span]]]:
    def past_separators(offset: int) -> int:
        return match.start() if (match := _NO_SEPARATOR.search(text, offset)) else offset

    decode, start = json.JSONDecoder().raw_decode, past_separators(start)
    at, index = past_separators(start + 1), 0
    while text[at] not in "]}":
        key, end = decode(text, at)
        key_span = value_span = Span(at, end)
        if text[start] == "{":
            at = past_separators(end)
            value_span = Span(at, decode(text, at)[1])
        yield key if text[start] == "{" else index, (key_span, value_span)
        at, index = past_separators(value_span.end), index + 1


def _frontmatter_node(document: Document) -> yaml.Node | None:
    """Lines that only the runtime's loader accepts are blanked, so that offsets hold."""
    matter = document.frontmatter
    lines = document.text[: matter.end].removesuffix("---").split("\n")
    for line, _, _ in matter.repaired:
        if line <= len(lines):
            lines[line - 1] = " " * len(lines[line - 1])
    try:
        node: yaml.Node | None = yaml.compose("\n".join(lines), yaml.CBaseLoader)
    except yaml.YAMLError:
        return None
    return node


def _yaml_span(node: yaml.Node) -> Span:
    return Span(node.start_mark.index, node.end_mark.index)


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
