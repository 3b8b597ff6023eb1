"""The folder of test specs, with its catalog.yaml and its rubric."""

from functools import cache, cached_property

from msgspec import Struct

from harness.grade.items import Unassessable
from harness.grade.sources.rubric import Category, parse_category
from harness.grade.sources.specs import Spec, parse_spec
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at, read_yaml
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import join, normalise

USUAL_FOLDERS = ("studio-tests", "CCGS Skill Testing Framework")


class CatalogEntry(Struct, frozen=True):
    name: str
    spec: str = ""
    priority: str = ""
    category: str = ""
    last_static: str = ""
    last_static_result: str = ""
    last_spec: str = ""
    last_spec_result: str = ""
    last_category: str = ""
    last_category_result: str = ""


class _CatalogFile(Struct, frozen=True):
    skills: tuple[CatalogEntry, ...] = ()
    agents: tuple[CatalogEntry, ...] = ()


class Catalog:
    def __init__(self, toolkit: Toolkit) -> None:
        self._tree = toolkit.tree
        self._spec, self._category = cache(parse_spec), cache(parse_category)
        self.folder = _folder(toolkit)
        self.exists = self._tree.is_folder(self.folder)
        path = join(self.folder, "catalog.yaml")
        self.path = path if self._tree.is_file(path) else None
        file = read_yaml(toolkit.root / path, _CatalogFile, path) if self.path else _CatalogFile()
        self.entries = {
            (kind, entry.name): entry
            for kind, entries in (("skill", file.skills), ("agent", file.agents))
            for entry in entries
        }

    def entry(self, component: Component) -> CatalogEntry | None:
        names = (component.qualified_name, component.name)
        return next(filter(None, (self.entries.get((component.kind, name)) for name in names)), None)

    def gone(self, components: list[Component]) -> list[str]:
        """The names of the entries that are for none of these."""
        known = {(c.kind, name) for c in components for name in (c.name, c.qualified_name)}
        return [name for kind, name in self.entries if (kind, name) not in known]

    def spec_path(self, component: Component) -> str | None:
        """What the catalog gives, whether or not it exists, else a file of the component's name."""
        if (entry := self.entry(component)) and entry.spec:
            return normalise(".", entry.spec.replace("\\", "/")) or entry.spec
        return self._specs_by_name.get((component.kind, f"{component.name}.md"))

    def spec(self, component: Component) -> Spec:
        path = self.spec_path(component)
        if path is None:
            raise Unassessable(f"it has no spec in {self.folder}/{component.kind}s/")
        if not self._tree.is_file(path):
            raise Unassessable(f"its spec {path} is missing")
        return self._spec(self._tree.document(path))

    def category(self, component: Component) -> Category:
        if not self.exists:
            raise Unassessable(
                f"there is no rubric in {self.folder}/. `--mode spec` judges it by its own text and cases"
            )
        entry = self.entry(component)
        if not entry or not entry.category:
            raise Unassessable(f"it has no {'`category`' if entry else 'entry'} in {self.folder}/catalog.yaml")
        rubric = self._tree.document(join(self.folder, "quality-rubric.md"))
        return self._category(rubric, component.kind, entry.category)

    @cached_property
    def _specs_by_name(self) -> dict[tuple[str, str], str]:
        return {
            (kind, path.rpartition("/")[2]): path
            for kind in ("skill", "agent")
            for path in self._tree.files_under(join(self.folder, f"{kind}s"))
        }


def _folder(toolkit: Toolkit) -> str:
    given = toolkit.config.grade.specs
    if given is None:
        return next(filter(toolkit.tree.is_folder, USUAL_FOLDERS), USUAL_FOLDERS[0])
    folder = normalise(".", given)
    if folder is None or folder == "." or not toolkit.tree.is_folder(folder):
        problem = f"`{given}` is no folder below the toolkit's root"
        raise error_at(toolkit.root / CONFIG_FILE, CONFIG_FILE, ("grade", "specs"), problem)
    return folder
