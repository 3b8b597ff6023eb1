"""Finds the files that define skills, agents and commands, in each layout that toolkits use."""

from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct

from harness.prose.lazy_regex import regex
from harness.spec.config import Discover
from harness.spec.patterns import Paths
from harness.toolkit.model import Kind, Note, Plugin
from harness.toolkit.plugins import MANIFEST, Plugins
from harness.toolkit.tree import Tree, is_within, join, parent

MIRROR = "copy for another tool"

_OTHER_TOOLS = frozenset({"codex", "openclaw", "opencode", "cursor", "gemini", "kiro", "windsurf", "copilot"})
_BY_NAME = {
    **dict.fromkeys(("test", "tests", "__tests__", "testdata", "test-data", "e2e", "evals"), "test fixture"),
    **dict.fromkeys(("fixture", "fixtures", "__fixtures__", "test-fixtures"), "test fixture"),
    **dict.fromkeys(("template", "templates", "_template", "_templates", "boilerplate"), "template"),
    **dict.fromkeys(("example", "examples", "samples"), "example"),
    **dict.fromkeys(("i18n", "l10n", "locales", "translations"), "translation"),
    **dict.fromkeys(("dist", "vendor", "third_party", "references", "site-packages"), "built or vendored copy"),
}
_ARCHIVE = regex(r"(?:.*/)?[._]?(?:archived?|deprecated|attic|backups?)/")
_LANGUAGE = regex(r"[a-z]{2}")
_LOCALE = regex(r"[a-z]{2}[-_](?:[A-Z]{2}|Han[st]|cn|tw|br|jp|kr)")


def is_about_another_tool(name: str) -> bool:
    return not _OTHER_TOOLS.isdisjoint(name.lower().split("-"))


def is_set_aside(tree: Tree, path: str) -> bool:
    """Whether Claude Code isn't meant to load it as it lies."""
    return _is_archived(tree, path) or _is_another_programs(tree, path)


def _is_another_programs(tree: Tree, path: str) -> bool:
    """A Python package that has code among its `skills/` loads them by its own rules."""
    package, found, _ = path.partition("/skills/")
    files = tree.listing(f"{package}/skills").files if found else ()
    return "__init__.py" in files and sum(name.endswith(".py") for name in files) > 1


def _is_archived(tree: Tree, path: str) -> bool:
    """Whether it lies in a folder of retired things, and not in a skill, command or plugin that has such a name."""
    if not (match := _ARCHIVE.match(path)):
        return False
    inside = tree.listing(match[0].rstrip("/"))
    is_loaded = not {"agents", "commands", "plugins"}.isdisjoint(match[0].split("/")[-3:])
    return not (is_loaded or "SKILL.md" in inside.files or ".claude-plugin" in inside.folders)


def lookalike(tree: Tree, home: str) -> str | None:
    """What the contents of `home`, a folder that holds skills, agents or commands, are instead."""
    folder = "."
    for name in home.split("/") if home != "." else ():
        above, folder = folder, join(folder, name)
        inside = tree.listing(folder).folders
        if ".claude-plugin" in inside and basename(above) == "plugins":
            continue  # a plugin may have any name
        if reason := _BY_NAME.get(name.lower()):
            return reason
        if _LOCALE.fullmatch(name) or (_LANGUAGE.fullmatch(name) and basename(above) in ("docs", "doc")):
            return "translation"
        is_hidden = name.startswith(".") and name not in (".claude", ".claude-plugin")
        is_foreign_plugin = ".claude-plugin" not in inside and any(f".{tool}-plugin" in inside for tool in _OTHER_TOOLS)
        if is_hidden or is_foreign_plugin or name in _OTHER_TOOLS:
            return MIRROR
    return None


SKILL_FILE = "SKILL.md"
EXCLUDED = "excluded by config"
_DOCUMENTATION = ("readme", "claude", "agents", "index", "changelog", "license", "contributing", "template")


class ComponentPlace(Struct):
    kind: Kind
    path: str
    container: str
    """The `skills/`, `agents/` or `commands/` that holds it, or what stands for one."""
    home: str
    plugin: Plugin | None
    left_out_as: str | None = None
    is_grouped: bool = False


class ToolkitLayout:
    def __init__(self, tree: Tree, discover: Discover, root_name: str) -> None:
        self._tree = tree
        self._include, self._exclude = Paths.of(discover.include), Paths.of(discover.exclude)
        self._folders = list(tree.walk("."))
        self.plugins = Plugins(tree, self._folders, root_name)
        self._skill_folders = {folder for folder in self._folders if SKILL_FILE in tree.listing(folder).files}
        skills = [self._skill(join(folder, SKILL_FILE)) for folder in self._folders if folder in self._skill_folders]
        self._keep_sole_copies(skills)
        found = [*skills, *self._definitions("agent", skills), *self._definitions("command", skills)]
        for place in found:
            self._apply_config(place)
        self._drop_second_routes(found)
        self.places = [place for place in found if not place.left_out_as]
        self.left_out = [Note(place.path, place.left_out_as) for place in found if place.left_out_as]
        self.strays = [path for path in self._strays() if not self._apply_config(self._skill(path)).left_out_as]

    def is_ours(self, path: str) -> bool:
        """Whether a manifest or folder is part of the toolkit, and not of a fixture or copy inside it."""
        home = parent(path).removesuffix(".claude-plugin").rstrip("/") or "."
        if self._include.matches(path):
            return True
        return not (lookalike(self._tree, home) or self._exclude.matches(path) or self._is_in_skill(home))

    def ships(self, plugin: Plugin) -> bool:
        manifest = join(plugin.root, MANIFEST)
        return self.is_ours(manifest) or (plugin in self.plugins.listed and not self._exclude.matches(manifest))

    def projects(self) -> list[str]:
        folders = (folder for folder in self._folders if basename(folder) == ".claude")
        return [parent(folder) for folder in folders if self.is_ours(join(folder, "settings.json"))]

    def _skill(self, path: str) -> ComponentPlace:
        folder = parent(path)
        parts = folder.split("/")
        plugin, declared = self.plugins.owner("skill", path) or (None, None)
        if declared == "." and ".claude" in parts:
            plugin = None
        if "skills" in parts[:-1]:
            container = "/".join(parts[: len(parts) - 1 - parts[-2::-1].index("skills")])
            place = ComponentPlace("skill", path, container, parent(container), plugin)
            place.is_grouped = parent(folder) != container and declared not in (path, folder, parent(folder))
            reason = lookalike(self._tree, place.home)
        else:
            place = ComponentPlace("skill", path, parent(folder), plugin.root if plugin else parent(folder), plugin)
            is_template = parts[-1].strip("_.") in ("template", "templates")
            reason = "template" if is_template else lookalike(self._tree, parent(folder))
        is_declared = plugin in self.plugins.listed and declared != "."
        place.left_out_as = "part of another skill" if self._is_in_skill(folder) else None if is_declared else reason
        return place

    def _is_in_skill(self, folder: str) -> bool:
        """A SKILL.md at the root of the toolkit or of a plugin doesn't make all the rest its own."""
        while (folder := parent(folder)) != ".":
            if folder in self._skill_folders and ".claude-plugin" not in self._tree.listing(folder).folders:
                return not folder.endswith("/skills") and folder != "skills"
        return False

    def _keep_sole_copies(self, skills: list[ComponentPlace]) -> None:
        """A skill in `.agents/`, which many tools share, is no copy if there is no original."""
        for_others = {place.path for place in skills if self._is_for_another_tool(place)}
        originals = {basename(parent(it.path)) for it in skills if not it.left_out_as and it.path not in for_others}
        for place in skills:
            if place.path in for_others and basename(parent(place.path)) in originals:
                place.left_out_as = place.left_out_as or MIRROR
            is_shared_folder = place.home == ".agents" and self._tree.real(place.path) == place.path
            if place.left_out_as == MIRROR and is_shared_folder:
                place.left_out_as = MIRROR if basename(parent(place.path)) in originals else None

    def _is_for_another_tool(self, place: ComponentPlace) -> bool:
        """As in `plugins/kit-codex/skills` or `skills-cursor`, unless it is a plugin of Claude Code too."""
        words = parent(parent(place.path)).replace("/", "-").replace("_", "-")
        return is_about_another_tool(words) and not place.plugin

    def _definitions(self, kind: Kind, skills: list[ComponentPlace]) -> Iterator[ComponentPlace]:
        homes = {".", *(place.home for place in skills), *(plugin.root for plugin in self.plugins.all)}
        homes.update(folder for folder in self._folders if basename(folder) == ".claude")
        containers = {join(home, f"{kind}s") for home in homes} | set(self.plugins.paths(kind))
        if self._include.included:
            named = (folder for folder in self._folders if basename(folder) == f"{kind}s")
            containers.update(folder for folder in named if self._include.matches(f"{folder}/"))
        seen = set()
        for container in sorted(containers - self._skill_folders):
            for path in [container] if self._tree.is_file(container) else self._tree.files_under(container):
                if path.endswith(".md") and path not in seen:
                    seen.add(path)
                    yield self._definition(kind, path, parent(path) if path == container else container)

    def _definition(self, kind: Kind, path: str, container: str) -> ComponentPlace:
        plugin, _ = self.plugins.owner(kind, path) or (None, None)
        place = ComponentPlace(kind, path, container, plugin.root if plugin else parent(container), plugin)
        if self._is_in_skill(path):
            place.left_out_as = "part of another skill"
        elif plugin not in self.plugins.listed:
            place.left_out_as = lookalike(self._tree, place.home)
        if not place.left_out_as and self._is_documentation(place):
            place.left_out_as = "documentation"
        return place

    def _is_documentation(self, place: ComponentPlace) -> bool:
        document = self._tree.document(place.path)
        stem = basename(place.path).partition(".")[0]
        if place.kind == "command":
            return stem in ("README", "CLAUDE", "AGENTS") and not document.frontmatter.present
        if (name := document.frontmatter.meant("name")) and not name.startswith(("[", "<", "{")):
            return False
        if stem.lower() in _DOCUMENTATION or stem.startswith("_") or stem.isupper():
            return True
        return parent(place.path) != place.container and not document.frontmatter.present and not document.problem

    def _apply_config(self, place: ComponentPlace) -> ComponentPlace:
        if self._include.matches(place.path):
            place.left_out_as = None if place.left_out_as != "documentation" else place.left_out_as
        elif self._exclude.matches(place.path):
            place.left_out_as = EXCLUDED
        return place

    def _drop_second_routes(self, places: list[ComponentPlace]) -> None:
        """Of the paths that lead to one file, keep the best, and one for each further plugin that ships it."""
        owners: dict[tuple[Kind, str], set[Plugin | None]] = {}

        def rank(place: ComponentPlace) -> tuple[bool, ...]:
            is_elsewhere = not place.container.endswith(f"{place.kind}s")
            return not place.plugin, place.is_grouped, is_elsewhere, real(place.path) != place.path

        real = self._tree.real
        for place in sorted((place for place in places if not place.left_out_as), key=rank):
            taken = owners.setdefault((place.kind, real(place.path)), set())
            if taken and (place.plugin is None or place.plugin in taken):
                place.left_out_as = "second route, by a link"
            taken.add(place.plugin)

    def _strays(self) -> Iterator[str]:
        for folder in self._folders:
            if folder in self._skill_folders or self._tree.real(folder) != folder:
                continue
            is_container = basename(folder) == "skills"
            for name in sorted(self._tree.listing(folder).files):
                path = join(folder, name)
                if name.lower() in ("skill.md", "skills.md", "skill.md.txt") and "skills" in parent(folder).split("/"):
                    if name.lower() == "skill.md" or self._has_skill_frontmatter(path):
                        yield path
                elif is_container and name.endswith(".md") and self._is_flat_skill(path):
                    yield path

    def _is_flat_skill(self, path: str) -> bool:
        folder = parent(path)
        stem = basename(path).partition(".")[0]
        is_loaded = folder == "skills" or is_within(folder, ".claude") or self.plugins.owner("skill", path)
        is_documentation = stem.lower() in _DOCUMENTATION or stem.startswith("_") or stem.endswith("TEMPLATE")
        return bool(is_loaded) and not is_documentation and self._has_skill_frontmatter(path)

    def _has_skill_frontmatter(self, path: str) -> bool:
        matter = self._tree.document(path).frontmatter
        return bool(matter.meant("name") and matter.meant("description"))
