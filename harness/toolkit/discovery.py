"""Loads a toolkit."""

import re
from collections.abc import Mapping
from pathlib import Path
from posixpath import basename

from harness.errors import HarnessError
from harness.spec.config import load_config
from harness.toolkit.claude_code import as_boolean
from harness.toolkit.layout import ComponentPlace, ToolkitLayout
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.plugins import Plugins
from harness.toolkit.tree import Tree, parent

MAX_KEY_BYTES = 120
_UNSAFE_IN_A_FILE_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f\ud800-\udfff]|^\.|[. ]$')


def load_toolkit(root: Path, drafts: Mapping[str, bytes] | None = None) -> Toolkit:
    """`drafts` stand in for the content of some files."""
    root = root.resolve()
    if not root.is_dir():
        raise HarnessError(f"{root} is not a folder. Give the root of a toolkit.")
    config, tree = load_config(root), Tree(root, drafts)
    layout = ToolkitLayout(tree, config.discover, root.name)
    used = {place.plugin for place in layout.places}
    plugins = [plugin for plugin in layout.plugins.all if plugin in used]
    names = [_name(place, tree, root.name) for place in layout.places]
    keys = _keys(layout.places, names, by_plugin=len(plugins) > 1)
    components = [_component(*row, tree, layout.plugins) for row in zip(layout.places, names, keys, strict=True)]
    declared = [plugin for plugin in layout.plugins.all if plugin in used or layout.ships(plugin)]
    manifests = {plugin.manifest for plugin in declared}
    broken = [note for note in layout.plugins.broken if note.path in manifests or layout.is_ours(note.path)]
    marketplaces = [path for path in layout.plugins.marketplaces if layout.is_ours(path)]
    found = (layout.left_out, layout.strays, broken, declared, marketplaces, layout.projects())
    return Toolkit(root, config, tree, components, plugins, *found)


def _component(place: ComponentPlace, name: str, key: str, tree: Tree, plugins: Plugins) -> Component:
    document = tree.document(place.path)
    matter = document.frontmatter
    loaders = plugins.all_that_load(place.kind, place.path) if place.plugin else []
    groups = _subfolders(place) if place.kind == "agent" else []
    return Component(
        kind=place.kind,
        name=name,
        qualified_name=":".join([place.plugin.name, *groups, name]) if place.plugin else name,
        key=key,
        path=place.path,
        folder=parent(place.path) if place.kind == "skill" else None,
        plugin=place.plugin,
        project=parent(place.home) if basename(place.home) == ".claude" else None,
        home=place.home,
        frontmatter=matter.values,
        declared_class=matter.meant("metadata.class") or matter.meant("class"),
        user_invocable=place.kind != "agent" and as_boolean(matter.values.get("user-invocable")) is not False,
        document=document,
        is_grouped=place.is_grouped,
        shared_with=tuple(other for other in loaders if other is not place.plugin),
    )


def _name(place: ComponentPlace, tree: Tree, root_name: str) -> str:
    declared = tree.document(place.path).frontmatter.meant("name")
    stem = basename(place.path).removesuffix(".md")
    if place.kind == "agent":
        return declared or stem
    if place.kind == "command":
        return ":".join([*_subfolders(place), stem])
    folder = parent(place.path)
    # The root's own name depends on where the repository was cloned.
    return (declared or root_name) if folder == "." else basename(folder)


def _subfolders(place: ComponentPlace) -> list[str]:
    return place.path.removeprefix(f"{place.container}/").split("/")[:-1]


def _keys(places: list[ComponentPlace], names: list[str], by_plugin: bool) -> list[str]:
    """Where names clash, even by case alone, the shallowest keeps the plain key and the others add their folder."""
    keys, taken = [""] * len(places), set()
    for index in sorted(range(len(places)), key=lambda index: (places[index].path.count("/"), places[index].path)):
        place = places[index]
        folder = f"{_file_name(place.plugin.name)}/" if by_plugin and place.plugin else ""
        key = plain = folder + ("" if place.kind == "skill" else f"{place.kind}.") + _file_name(names[index])
        attempt = 0
        while key.casefold() in taken:
            attempt += 1
            where = parent(parent(place.path)) if place.kind == "skill" else place.path.removesuffix(".md")
            key = f"{plain}@{_file_name(where.lstrip('.'))}{f'-{attempt}' if attempt > 1 else ''}"
        taken.add(key.casefold())
        keys[index] = key
    return keys


def _file_name(name: str) -> str:
    short = name.encode(errors="replace")[:MAX_KEY_BYTES].decode(errors="ignore")
    return _UNSAFE_IN_A_FILE_NAME.sub("-", short) or "-"
