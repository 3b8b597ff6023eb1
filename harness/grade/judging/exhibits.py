"""What the judge is shown: what the skill or agent would see when it runs."""

from collections.abc import Iterator
from functools import cache

from harness.evidence.effects import stored_name
from harness.grade.items import Unassessable, description_of, key_line
from harness.grade.judging.model import Exhibit
from harness.toolkit.graph import Graph
from harness.toolkit.loading import loading_of
from harness.toolkit.locating import locate
from harness.toolkit.model import Component
from harness.toolkit.references import files
from harness.toolkit.tree import is_within, join

MAX_CHARACTERS = 500_000


class Contexts:
    def __init__(self, graph: Graph, specs_folder: str) -> None:
        self._graph, self._tree, self._specs_folder = graph, graph.toolkit.tree, specs_folder
        self._definitions = {component.path for component in graph.toolkit.components}
        self._instructions = cache(self._instructions_of)
        self.of = cache(self._exhibits)

    def _exhibits(self, component: Component) -> list[Exhibit]:
        roles: dict[str, str] = {}
        ignores = self._graph.toolkit.shipping.ignores
        if ignores(component.path):
            raise Unassessable(f"git ignores {component.path}, so no model is shown it")
        for path, role in self._visible(component):
            if not is_within(path, self._specs_folder) and not ignores(path):  # a spec would be evidence for itself
                roles.setdefault(path, role)
        documents = list(map(self._tree.document, roles))
        for document in documents:
            if document.problem:
                raise Unassessable(f"{document.path} can't be read: {document.problem}")
        if (size := sum(len(document.text) for document in documents)) > MAX_CHARACTERS:
            raise Unassessable(f"its files hold {size:,} characters, and the limit is {MAX_CHARACTERS:,}")
        return [Exhibit(stored_name(document.path), document.text, roles[document.path]) for document in documents]

    def _visible(self, component: Component) -> Iterator[tuple[str, str]]:
        graph = self._graph
        yield component.path, f"the {component.kind}'s own file"
        if component.folder:
            references = join(component.folder, "references")
            yield from ((d.path, "its reference") for d in graph.documents(component) if is_within(d.path, references))
        yield from ((skill.path, "a skill that it preloads") for _, skill in graph.preloads(component) if skill)
        # A plugin runs in other people's projects, so its own CLAUDE.md is never loaded.
        loading = loading_of(graph.toolkit, component)
        if not loading.plugin and component.frontmatter.get("omitClaudeMd") is not True:
            for path in self._instructions(loading.project or "."):
                yield path, "project instructions, always loaded"
        yield from ((path, "a file that it cites") for path in self._cited(component))

    def _instructions_of(self, project: str) -> list[str]:
        rules = (path for path in self._tree.files_under(join(project, ".claude/rules")) if path.endswith(".md"))
        unscoped = [path for path in rules if "paths" not in self._tree.document(path).frontmatter.values]
        return [*sorted(self._graph.project_files(project)), *unscoped]

    def _cited(self, component: Component) -> list[str]:
        """Only the toolkit's own prose: a skill that names README.md means its user's."""
        homes = [component.plugin.root if component.plugin else component.home, component.folder or component.home]
        named = {found.target: found for found in files.paths_to(component.document, (".md",))}
        cited = {locate(self._tree, reference, component) or "" for reference in named.values()} - self._definitions
        return sorted(
            path
            for path in cited
            if "/" in path and self._tree.is_file(path) and any(is_within(path, home) for home in homes)
        )


def description_exhibit(component: Component) -> Exhibit:
    path, name = stored_name(component.path), stored_name(component.name)
    return Exhibit(path, description_of(component), f"the {component.kind}'s description", key_line(component), name)
