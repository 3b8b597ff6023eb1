"""Plugins, from their manifests and from marketplaces, and the paths that each one loads."""

from collections.abc import Sequence
from posixpath import basename
from typing import Any

from harness.toolkit.model import Kind, Note, Plugin
from harness.toolkit.tree import Tree, join, lineage, normalise, parent
from harness.toolkit.wiring import NotJsonError, read_object

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"


class Plugins:
    def __init__(self, tree: Tree, folders: Sequence[str], root_name: str) -> None:
        self._tree = tree
        self._root_name = root_name
        self.broken: list[Note] = []
        self.all: list[Plugin] = []
        self.listed: set[Plugin] = set()
        """Those that the toolkit's root declares."""
        self._loaders: dict[tuple[Kind, str], list[Plugin]] = {}
        holders = [parent(folder) for folder in folders if basename(folder) == ".claude-plugin"]
        self.marketplaces = [path for holder in holders if tree.is_file(path := join(holder, MARKETPLACE))]
        entries: dict[str, list[tuple[str, dict[str, Any]]]] = {}
        for holder in holders:
            for root, entry in self._entries(holder):
                entries.setdefault(root, []).append((holder, entry))
        with_manifest = {h for h in holders if tree.is_file(join(h, MANIFEST)) and tree.real(h) == h}
        for root in sorted(entries.keys() | with_manifest):
            self._add_plugins_at(root, entries.get(root, []))

    def owner(self, kind: Kind, path: str) -> tuple[Plugin, str] | None:
        """The plugin that loads a file, and the path by which it does."""
        place = next((place for place in lineage(path) if (kind, place) in self._loaders), None)
        return (self._loaders[kind, place][0], place) if place else None

    def all_that_load(self, kind: Kind, path: str) -> list[Plugin]:
        """A plugin may bundle the parts of others."""
        return list(dict.fromkeys(plugin for place in lineage(path) for plugin in self._loaders.get((kind, place), ())))

    def paths(self, kind: Kind) -> list[str]:
        return [path for loaded_kind, path in self._loaders if loaded_kind == kind]

    def _entries(self, holder: str) -> list[tuple[str, dict[str, Any]]]:
        """The plugins of a marketplace that are in this repository."""
        marketplace = self._read(join(holder, MARKETPLACE))
        metadata, entries = marketplace.get("metadata"), marketplace.get("plugins")
        base = str(metadata.get("pluginRoot", ".")) if isinstance(metadata, dict) else "."
        found = []
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and isinstance(source := entry.get("source"), str):
                roots = (normalise(holder, f"{base}/{source}"), normalise(holder, source))
                found += [(root, entry) for root in roots if root and self._tree.is_folder(root)][:1]
        return found

    def _add_plugins_at(self, root: str, entries: list[tuple[str, dict[str, Any]]]) -> None:
        path = join(root, MANIFEST)
        manifest = self._read(path)
        # Entries that share a folder are separate plugins only if each picks its own parts of it.
        separate = len(entries) > 1 and any(key in e for _, e in entries for key in ("skills", "agents", "commands"))
        for holder, entry in (entries if separate else entries[:1]) or [(root, {})]:
            names = (None if separate else manifest.get("name"), entry.get("name"), basename(root).strip("."))
            name = next((name for name in names if name and isinstance(name, str)), self._root_name)
            plugin = Plugin(name, root, path if self._tree.is_file(path) else None, entry or None)
            self.all.append(plugin)
            if holder == ".":
                self.listed.add(plugin)
            self._add_paths(plugin, manifest, entry, replaces_skills=holder == root)

    def _add_paths(
        self, plugin: Plugin, manifest: dict[str, Any], entry: dict[str, Any], replaces_skills: bool
    ) -> None:
        kinds: tuple[Kind, ...] = ("skill", "agent", "command")
        for kind in kinds:
            key = f"{kind}s"
            paths = _as_paths(manifest.get(key)) + _as_paths(entry.get(key))
            # A path that leaves the plugin is one fault, and shouldn't make each part look like a stranger's too.
            if all(path.startswith("../") for path in paths) or (
                kind == "skill" and not (replaces_skills and entry.get(key))
            ):
                paths.append(key)
            if kind == "skill" and not self._tree.is_folder(join(plugin.root, key)):
                paths.append("SKILL.md")
            for path in filter(None, (normalise(plugin.root, path) for path in paths)):
                self._loaders.setdefault((kind, path), []).append(plugin)

    def _read(self, path: str) -> dict[str, Any]:
        if not self._tree.is_file(path):
            return {}
        try:
            manifest = read_object(self._tree.document(path))
        except NotJsonError as error:
            self.broken.append(Note(path, error.cause, error.line))
            return {}
        if not manifest["name"].text:
            self.broken.append(Note(path, "it has no `name`"))
        return dict(manifest.value)


def _as_paths(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
