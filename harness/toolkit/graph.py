"""The reference graph: what each component refers to, and what that resolves to. Lazy, and cached."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from posixpath import basename
from typing import Generic, NamedTuple, TypeVar

from harness.spec.patterns import loosely
from harness.toolkit.claude_code import GENERAL_PURPOSE, READ_ONLY_AGENTS, built_in_agent
from harness.toolkit.locating import CitedFiles, is_for_people, locate, reached
from harness.toolkit.model import Component, Plugin, Toolkit
from harness.toolkit.references import Certainty, Reference, Relation, files, spawns
from harness.toolkit.references.files import bundled_paths, citations
from harness.toolkit.references.names import MentionFinder, calls, forks, is_own_name, nicknamed, prefixed, preloads
from harness.toolkit.sections import Sections
from harness.toolkit.tree import OWN_PATHS, Document, join, lineage, normalise, parent

T = TypeVar("T")

PROSE = (".md", ".markdown", ".txt")
SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1")


class Edge(NamedTuple, Generic[T]):
    reference: Reference
    target: T | None
    """None if the toolkit has no such thing."""


class Graph:
    def __init__(self, toolkit: Toolkit, *, only_reached: bool = False) -> None:
        """With `only_reached`, a file is a skill's text only if something sends the model to it."""
        self.toolkit = toolkit
        self._only_reached = only_reached
        self.documents = cache(self._documents)
        self._tree = toolkit.tree
        self.files_of = cache(self._files_of)
        self.file_names = cache(self._file_names)
        self.spawns = cache(self._spawns)
        self.mentions = cache(self._mentions)
        self.links_in = cache(self._links_in)
        self.citations_in = cache(self._citations_in)
        self.sections = cache(self._sections)
        self.paths = cache(self._paths)
        self.bundled_paths = cache(self._bundled_paths)
        self._directly_named = cache(self._find_directly_named)
        self._nicknamed = cache(self._find_nicknamed)
        self._within_reach = cache(self._agents_for)
        self.own_inputs = cache(self._own_inputs)
        self._cited_files = CitedFiles(toolkit)

    def prose_of(self, component: Component) -> list[Document]:
        """Its own file, and all the prose in a skill's folder."""
        return [self._tree.document(path) for path in self.files_of(component) if path.lower().endswith(PROSE)]

    def _documents(self, component: Component) -> list[Document]:
        prose = self.prose_of(component)
        return reached(component, prose) if self._only_reached and len(prose) > 1 else prose

    def preloads(self, component: Component) -> list[Edge[Component]]:
        references = preloads(component.document) if component.kind == "agent" else ()
        return [Edge(reference, self._callable(reference.target, component)) for reference in references]

    def calls(self, component: Component) -> list[Edge[Component]]:
        """All that may call a skill or command. Many that resolve to nothing are routes or folders."""
        references = [found for document in self.documents(component) for found in calls(document)]
        if plugin := component.plugin:
            taken = {(found.document, found.offset) for found in references}
            taken.update((found.document, found.offset) for found, _ in self.spawns(component))
            named = (found for text in self.documents(component) for found in prefixed(text, plugin.name))
            references += [found for found in named if (found.document, found.offset) not in taken]
        targets = {name: self._callable(name, component) for name in {found.target for found in references}}
        return [Edge(found, targets[found.target]) for found in references]

    def _bundled_paths(self, component: Component) -> list[Edge[str]]:
        folders = self._tree.listing(component.folder).folders if component.folder not in (None, ".") else ()
        references = [found for document in self.documents(component) for found in bundled_paths(document, folders)]
        return [Edge(reference, locate(self._tree, reference, component)) for reference in references]

    def texts(self, components: Iterable[Component]) -> list[tuple[Document, Component]]:
        """Their documents, and the shared ones that those link to or cite. Each comes once, with who brings it."""
        owners = {document: component for component in components for document in self.documents(component)}
        owned = {document.path for component in self.toolkit.components for document in self.documents(component)}
        for document, owner in list(owners.items()):
            for _, path in (*self.links_in(document, owner), *self.citations_in(document, owner)):
                is_prose = path and path.lower().endswith(PROSE) and not is_for_people(path)
                if path and is_prose and path not in owned and self._tree.is_file(path):
                    owners.setdefault(self._tree.document(path), owner)
        return list(owners.items())

    def named_agents(self, component: Component) -> frozenset[str]:
        """The bare names of the agents that a component names, and that those name."""
        reached = _closure(component, lambda source: self._directly_named(source)[1] | self._nicknamed(source))
        return frozenset().union(*map(self.own_agents, reached))

    def own_agents(self, component: Component) -> set[str]:
        """The bare names of the agents that the component's own texts name."""
        return self._directly_named(component)[0] | {agent.name for agent in self._nicknamed(component)}

    def unused_agents(self) -> set[Component]:
        """Those that no skill, command or CLAUDE.md leads to, even through agents and cited files."""
        unused = set(self.toolkit.agents)
        users = [component for component in self.toolkit.components if component.kind != "agent"]
        seen: set[tuple[str, str]] = set()

        # The cheaper evidence comes first, as it nearly always settles the matter.
        for source in (self.spawns, self.mentions, lambda user: self._mentions_around(user, seen)):
            for user in users:
                for reference, agent in source(user) if unused else ():
                    if agent and agent in unused and not (reference.negated or reference.is_commented_out):
                        unused.remove(agent)
                        users.append(agent)
        for user in users if unused else ():
            unused -= self._nicknamed(user)
        return unused

    def inputs(self, component: Component) -> frozenset[str]:
        """The files that a recording of the component depends on."""
        return frozenset().union(*map(self.own_inputs, _closure(component, self._brought_in)))

    def readable(self, component: Component) -> set[str]:
        """Its inputs, and the files that the shared texts among them lead to in turn."""

        def following(path: str) -> set[str]:
            if not path.lower().endswith(PROSE) or is_for_people(path) or path in self.files_of(component):
                return set()
            document = self._tree.document(path)
            named = (Edge(found, locate(self._tree, found, component)) for found in files.paths(document))
            edges = (*named, *self.citations_in(document, component))
            return {to for _, to in edges if to and self._tree.is_file(to) and to not in self._definitions}

        found: set[str] = set()
        for path in self.inputs(component):
            found.update(() if path in found else _closure(path, following))
        return found

    def project_files(self, project: str) -> frozenset[str]:
        """A project's CLAUDE.md files, and all that they import."""
        starts = filter(self._tree.is_file, (join(project, "CLAUDE.md"), join(project, ".claude/CLAUDE.md")))
        return frozenset(path for start in starts for path in _closure(start, self._imported))

    def _files_of(self, component: Component) -> list[str]:
        if component.folder is None:
            return [component.path]
        paths = self._tree.files_under(component.folder)
        if component.folder in (".", component.plugin and component.plugin.root):
            # A skill at the root has the other components inside its folder.
            own = set(lineage(component.path))
            paths = [path for path in paths if self._places.intersection(lineage(path)) <= own]
            hidden = "." if component.folder == "." else f"{component.folder}/."
            paths = [path for path in paths if not path.startswith(hidden)]
        return paths

    def _file_names(self, component: Component) -> frozenset[str]:
        return frozenset(basename(path) for path in self.files_of(component))

    def _spawns(self, component: Component) -> list[Edge[Component]]:
        """Forks, and instructions to start an agent by name. Negated ones are among them."""
        references = [] if component.kind == "agent" else list(forks(component.document))
        references += [found for document in self.documents(component) for found in spawns.named_spawns(document)]
        edges = [Edge(found, self._spawned(found, component)) for found in references]
        return [
            edge
            for edge in edges
            if edge.target or edge.reference.certainty > Certainty.POSSIBLE or _is_built_in(edge.reference.target)
        ]

    def _spawned(self, reference: Reference, near: Component) -> Component | None:
        agent = self.toolkit.resolve("agent", reference.target, near)
        is_marked = reference.verbatim or reference.certainty > Certainty.POSSIBLE
        if agent is None and is_marked and reference.relation is Relation.SPAWN:
            return self.toolkit.resolve("agent", self._spellings.get(loosely(reference.target), ""), near)
        return agent

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {loosely(name): name for agent in self.toolkit.agents for name in (agent.name, agent.qualified_name)}

    def _mentions(self, component: Component) -> list[Edge[Component]]:
        return self._mentions_in(self.documents(component), component)

    def _mentions_around(self, component: Component, seen: set[tuple[str, str]]) -> list[Edge[Component]]:
        """Its own, and those in the files that it cites and in its CLAUDE.md, but for the files `seen` before."""
        paths = self._cited_prose(component)
        if (component.home, "") not in seen:
            paths |= self.project_files(component.project or component.home)
        paths = {path for path in paths if path.endswith(PROSE) and (component.home, path) not in seen}
        seen.update((component.home, path) for path in ("", *paths))
        documents = [self._tree.document(path) for path in sorted(paths)]
        return [*self.spawns(component), *self.mentions(component), *self._mentions_in(documents, component)]

    def _cited_prose(self, component: Component) -> set[str]:
        """The shared part of its inputs that can name an agent. Far quicker to find than all of them."""
        edges: list[Edge[str]] = []
        for document in self.documents(component):
            edges += (Edge(path, locate(self._tree, path, component)) for path in files.paths_to(document, PROSE))
        return self._cited(component, edges).difference(self.files_of(component))

    def _mentions_in(self, documents: list[Document], component: Component) -> list[Edge[Component]]:
        references = [found for document in documents for found in self._mention_finder.find(document)]
        targets = {name: self.toolkit.resolve("agent", name, component) for name in {r.target for r in references}}
        # Another plugin's agent may be called `review`, which here is just a word.
        kept = {n for n, agent in targets.items() if agent is not component and (agent or "-" in n or _is_built_in(n))}
        return [Edge(found, targets[found.target]) for found in references if found.target in kept]

    def _callable(self, name: str, near: Component) -> Component | None:
        return self.toolkit.resolve("skill", name, near) or self.toolkit.resolve("command", name, near)

    def _links_in(self, document: Document, owner: Component) -> list[Edge[str]]:
        return [Edge(reference, locate(self._tree, reference, owner)) for reference in files.links(document)]

    def _citations_in(self, document: Document, owner: Component) -> list[Edge[str]]:
        return [Edge(citation, self._cited_files.of(citation, owner)) for citation in citations(document)]

    def _sections(self, path: str) -> Sections | None:
        document = self._tree.document(path) if path.lower().endswith(PROSE) else None
        return Sections(document) if document and not document.problem else None

    def _paths(self, component: Component) -> list[Edge[str]]:
        references = [found for document in self.documents(component) for found in files.paths(document)]
        for path in self.files_of(component):
            if path.endswith(SCRIPTS):
                found = files.paths(self._tree.document(path))
                references += [r for r in found if "../" in r.target or r.target.startswith("$")]
        return [Edge(reference, locate(self._tree, reference, component)) for reference in references]

    @cached_property
    def _mention_finder(self) -> MentionFinder:
        return MentionFinder(agent.name for agent in self.toolkit.agents)

    @cached_property
    def _places(self) -> frozenset[str]:
        return frozenset(component.folder or component.path for component in self.toolkit.components)

    @cached_property
    def _definitions(self) -> frozenset[str]:
        return frozenset(self._tree.real(c.path) for c in self.toolkit.components if c.kind != "agent")

    def _find_directly_named(self, component: Component) -> tuple[set[str], set[Component]]:
        names: set[str] = set()
        agents: set[Component] = set()
        edges = [*self.spawns(component), *self.mentions(component)]
        settled = set()
        for reference, agent in edges:
            if reference.target in settled or reference.negated or is_own_name(reference, component.name):
                continue
            built_in = built_in_agent(reference.target)
            if agent or built_in or reference.relation is Relation.MENTION or _is_meant(reference):
                settled.add(reference.target)
                names.add(agent.name if agent else built_in or reference.target.rpartition(":")[2])
                agents.update([agent] if agent else ())
        if self._spawns_unnamed(component, [edge.reference for edge in edges]):
            names.update((GENERAL_PURPOSE, *READ_ONLY_AGENTS))
        return names, agents

    def _find_nicknamed(self, component: Component) -> set[Component]:
        within_reach = self._within_reach(component.plugin)
        documents = self.documents(component) if within_reach else ()
        return {within_reach[name] for document in documents for name in nicknamed(document, list(within_reach))}

    def _agents_for(self, plugin: Plugin | None) -> dict[str, Component]:
        return {agent.name: agent for agent in self.toolkit.agents if agent.plugin in (None, plugin)}

    def _spawns_unnamed(self, component: Component, named: list[Reference]) -> bool:
        offsets: dict[Document, list[int]] = {document: [] for document in self.documents(component)}
        for reference in named:
            offsets.setdefault(reference.document, []).append(reference.offset)
        return any(spawns.has_unnamed_spawn(document, sorted(found)) for document, found in offsets.items())

    def _brought_in(self, component: Component) -> set[Component]:
        # Agents list their colleagues, so following an agent's mentions would tie each skill to all of them.
        # One that a run really spawns is an input of that snapshot anyway.
        agents = self._directly_named(component)[1]
        if component.kind != "agent":  # even a namesake counts here, as stored snapshots have it among their inputs
            agents = agents | {agent for found, agent in self.mentions(component) if agent and not found.negated}
        elif agents:
            agents = {agent for reference, agent in self.spawns(component) if agent and not reference.negated}
        return agents | {skill for _, skill in self.preloads(component) if skill}

    def _own_inputs(self, component: Component) -> frozenset[str]:
        return frozenset(self._cited(component, self.paths(component))).union(self.files_of(component))

    def _cited(self, component: Component, paths: list[Edge[str]]) -> set[str]:
        """The files of `paths`, links and citations. Another skill's counts only if a section of it is meant."""
        edges = list(paths)
        for document in self.documents(component):
            edges += self.citations_in(document, component)
            # A plain link is a path too, which saves parsing the Markdown.
            if files.has_encoded_link(document) or document.has(".md#"):
                edges += self.links_in(document, component)
        cited = {
            path
            for reference, path in edges
            if path and self._tree.is_file(path)
            if reference.fragment or self._tree.real(path) not in self._definitions
        }
        return {path for path in cited if path.partition("/")[0] not in OWN_PATHS and ".git" not in path.split("/")}

    def _imported(self, path: str) -> set[str]:
        targets = (normalise(parent(path), found.target) for found in files.imports(self._tree.document(path)))
        return {target for target in targets if target and self._tree.is_file(target)}


def _is_built_in(name: str) -> bool:
    """Without marks around it, only the exact spelling counts: "spawn plan reviewers" names nobody."""
    return built_in_agent(name) == name


def _is_meant(reference: Reference) -> bool:
    return spawns.in_context(reference) > Certainty.POSSIBLE or "-" in reference.target


def _closure(start: T, following: Callable[[T], set[T]]) -> Iterator[T]:
    seen, pending = {start}, [start]
    while pending:
        yield (current := pending.pop())
        new = following(current) - seen
        seen |= new
        pending += new
