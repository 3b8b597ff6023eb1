"""What the judge is shown: what the skill or agent would see when it runs."""

from collections.abc import Iterator

from harness.evidence.effects import stored_name
from harness.grading.items import Unassessable, description_of, key_line
from harness.grading.judging.model import Exhibit
from harness.toolkit.graph import Graph
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Component
from harness.toolkit.tree import is_within, join

MAX_CHARACTERS = 500_000


def context_of(graph: Graph, component: Component, hidden_folder: str) -> list[Exhibit]:
    """`hidden_folder` holds the specs, which would otherwise be evidence for themselves."""
    roles: dict[str, str] = {}
    for path, role in _visible(graph, component):
        if not is_within(path, hidden_folder):
            roles.setdefault(path, role)
    documents = [graph.toolkit.tree.document(path) for path in roles]
    for document in documents:
        if document.problem:
            raise Unassessable(f"{document.path} can't be read: {document.problem}")
    if (size := sum(len(document.text) for document in documents)) > MAX_CHARACTERS:
        raise Unassessable(f"its files hold {size:,} characters, and the limit is {MAX_CHARACTERS:,}")
    return [Exhibit(stored_name(document.path), document.text, roles[document.path]) for document in documents]


def description_exhibit(component: Component) -> Exhibit:
    path, name = stored_name(component.path), stored_name(component.name)
    role = f"the description of the {component.kind}"
    return Exhibit(path, description_of(component), role, key_line(component), name)


def _visible(graph: Graph, component: Component) -> Iterator[tuple[str, str]]:
    yield component.path, f"the {component.kind}'s own file"
    if component.folder:
        references = join(component.folder, "references")
        yield from ((d.path, "its reference") for d in graph.documents(component) if is_within(d.path, references))
    yield from ((skill.path, "a skill that it preloads") for _, skill in graph.preloads(component) if skill)
    yield from ((path, "project instructions, always loaded") for path in _project_instructions(graph, component))
    yield from ((path, "a file that it cites") for path in _cited(graph, component))


def _project_instructions(graph: Graph, component: Component) -> list[str]:
    """A plugin runs in other people's projects, so its own CLAUDE.md is never loaded."""
    loading, tree = loading_of(graph.toolkit, component), graph.toolkit.tree
    if loading.plugin or component.frontmatter.get("omitClaudeMd") is True:
        return []
    project = loading.project or "."
    rules = (path for path in tree.files_under(join(project, ".claude/rules")) if path.endswith(".md"))
    unscoped = [path for path in rules if "paths" not in tree.document(path).frontmatter.values]
    return [*sorted(graph.project_files(project)), *unscoped]


def _cited(graph: Graph, component: Component) -> list[str]:
    """Only the toolkit's own prose: a skill that names README.md means its user's."""
    homes = [component.plugin.root if component.plugin else component.home, component.folder or component.home]
    definitions = {other.path for other in graph.toolkit.components}
    cited = {path for reference, path in graph.paths(component) if path and reference.document is component.document}
    return sorted(
        path
        for path in cited - definitions
        if path.endswith(".md")
        and "/" in path
        and graph.toolkit.tree.is_file(path)
        and any(is_within(path, home) for home in homes)
    )
