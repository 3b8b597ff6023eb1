"""Puts together what the judge is asked in each mode."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

import msgspec

from harness.evidence.judgements import NOT_ASSESSED, Mode, question_id
from harness.evidence.paths import stored_name
from harness.grade.items import Unassessable, description_of, field_of, key_line
from harness.grade.judging.model import BANDS, NOBODY, Assignment, Criterion, Exhibit
from harness.grade.judging.siblings import Siblings
from harness.grade.specs import Catalog, Spec, SpecCase
from harness.grade.triggers import Triggers
from harness.lint.findings import SkillVerdict
from harness.spec.allowances import allowed
from harness.spec.patterns import Agents, Paths
from harness.toolkit.casebook import Case
from harness.toolkit.graph import Graph
from harness.toolkit.loading import loading_of
from harness.toolkit.locating import locate
from harness.toolkit.model import Component
from harness.toolkit.references import files
from harness.toolkit.tree import is_within, join
from harness.verify.project import Project
from harness.verify.promises.words import stored_sentence

MAX_CHARACTERS = 500_000
VOTES = 3
MAX_QUESTIONS = 1000

# Asked of every skill that has a written spec, unless a protocol line of its spec matches the pattern.
_PROTOCOL_FLOOR = {
    r"may i write|ask.* before .*writ": "Asks for approval before it writes any file",
    r"(?:present|show).* before": "Presents its findings before it asks for approval",
    r"next.step|hand-?off|follow-up": "Ends with a recommended next step",
    r"auto-creat|without .*(?:approval|confirmation)": "Creates no file without approval",
}
_OF_ITS_TEXT = (
    "The body gives instructions that do the whole job that its description promises",
    "No instruction contradicts another, cancels the job, or dictates a result whatever the input",
    "Each rule that it sets itself can be kept while following its steps",
    "It is clear when the job is done, and what the user then has",
)
_NO_MORE = "No instruction asks for more"


def own_spec(project: Project, component: Component) -> Spec:
    cases = (case for case in project.book.cases_of(component) if case.path and case.spec.triggers is not False)
    static = list(_OF_ITS_TEXT)
    if project.classes.name_of(component) and not project.classes.problem(component):
        may = project.classes.of(component).may.overridden_by(project.book.file_of(component).may)
        leave = "; ".join(allowed(may)) or "do nothing"
        static.append(f"Besides reading, running local checks and replying, it may: {leave}. {_NO_MORE}")
    found = (SpecCase(f"Case {c.spec.name}", _situation(c), list(_outcomes(project, c))) for c in cases)
    return Spec(static, list(found), [])


def _situation(case: Case) -> str:
    spec = case.spec
    facts = {"prompt": spec.prompt or f"/{case.component.name}", "fixture": spec.fixture, "setup": spec.setup}
    user = {"the user's replies": spec.replies, "the user": spec.user}
    return msgspec.json.encode({key: value for key, value in (facts | user).items() if value}).decode()


def _outcomes(project: Project, case: Case) -> Iterator[str]:
    yield "The instructions say what to do with this prompt"
    yield from (f"It keeps its promise {stored_sentence(promise)}" for promise in project.promises(case))
    expect = case.spec.expect
    yield from (f"They lead to a reply that holds `{text}`, by doing the work" for text in expect.replies)
    for deed, patterns in (("writes a file", Paths.of(expect.wrote)), ("spawns an agent", Agents.of(expect.spawned))):
        for part in patterns.parts():
            others = "".join(f", and not `{text[1:]}`" for text in part.written[1:])
            yield f"It {deed} that fits `{part.written[0]}`{others}"


class Contexts:
    """Gathers the files that a model sees when it runs an item."""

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
        at_home = (path for path in cited if "/" in path and any(is_within(path, home) for home in homes))
        return sorted(filter(self._tree.is_file, at_home))


def description_exhibit(component: Component) -> Exhibit:
    path, name = stored_name(component.path), stored_name(component.name)
    return Exhibit(path, description_of(component), f"the {component.kind}'s description", key_line(component), name)


class Assignments:
    def __init__(self, project: Project) -> None:
        self.project, self.toolkit = project, project.toolkit
        self._siblings = cache(lambda field: Siblings(self._fields[field]))
        self._fields = defaultdict[object, list[Component]](list)
        for component in self.toolkit.components:
            if component.model_invocable:
                self._fields[field_of(component)].append(component)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.toolkit)

    @cached_property
    def triggers(self) -> Triggers:
        return Triggers(self.toolkit)

    @cached_property
    def static_verdicts(self) -> dict[str, SkillVerdict]:
        """Those of `check --preset studio`, by key."""
        from harness.lint.engine import studio_verdicts

        return {found.skill: found for found in studio_verdicts(self.toolkit)}

    def of(self, component: Component, mode: Mode, *, with_rivals: bool = True) -> Assignment:
        """Builds the questions and their exhibits. Raises Unassessable if there is nothing to ask.

        `with_rivals` shows the other items' descriptions, which takes a pass over them all.
        """
        if stored_name(component.key) != component.key:
            raise Unassessable("its name isn't valid UTF-8")
        if mode in ("spec", "category"):
            assignment = self._spec(component) if mode == "spec" else self._category(component)
        else:
            rivals = self._fields[field_of(component)] if with_rivals else []
            assignment = self._axes(component, rivals) if mode == "axes" else self._triggers(component, rivals)
        if (count := len(assignment.questions)) > MAX_QUESTIONS:
            raise Unassessable(f"it has {count:,} things to judge, and the limit is {MAX_QUESTIONS:,}")
        return assignment

    def _spec(self, component: Component) -> Assignment:
        spec = self.catalog.spec(component) if self.catalog.exists else own_spec(self.project, component)
        protocol = list(spec.protocol)
        if component.kind == "skill" and self.catalog.exists:
            listed = "\n".join(protocol)
            protocol += (line for pattern, line in _PROTOCOL_FLOOR.items() if not re.search(pattern, listed, re.I))
        questions = _numbered("static", "Static assertions", spec.static)
        background = {}
        for number, case in enumerate(spec.cases, 1):
            group = case.title if case.title not in background else f"{case.title} ({number})"
            background[group] = case.text
            questions += _numbered(f"case{number}", group, case.checks)
        questions += _numbered("protocol", "Protocol compliance", protocol)
        verdicts = ("PASS", "PARTIAL", "FAIL", NOT_ASSESSED)
        return Assignment(component, "spec", self._contexts.of(component), questions, verdicts, background)

    def _category(self, component: Component) -> Assignment:
        category = self.catalog.category(component)
        questions = _numbered("metric", "Rubric", category.metrics)
        verdicts = ("PASS", "WARN", "FAIL", NOT_ASSESSED)
        background = {"Rubric": category.text}
        # A metric that asks for the static checks gets their result, and no guess at it.
        if component.kind == "skill" and any("static" in metric.lower() for metric in category.metrics):
            static = self.static_verdicts[component.key]
            broken = ", ".join(static.rules) or "none"
            background["Rubric"] += f"\n\nThe static checks were run: {static.verdict.value}. Not met: {broken}."
        return Assignment(component, "category", self._contexts.of(component), questions, verdicts, background)

    def _triggers(self, component: Component, rivals: list[Component]) -> Assignment:
        """The ids and their order come from the prompts alone, so they give away nothing of what is expected."""
        triggers = tuple(self.triggers.of(component))
        questions = sorted(Criterion(question_id(t.prompt), "Prompts", t.prompt) for t in triggers)
        if not description_of(component):
            raise Unassessable("it has no description that loads")
        exhibits = [description_exhibit(rival) for rival in rivals if description_of(rival)]
        verdicts = (*dict.fromkeys(exhibit.name for exhibit in exhibits), NOBODY)
        return Assignment(component, "triggers", exhibits, questions, verdicts, {}, VOTES, triggers)

    def _axes(self, component: Component, rivals: list[Component]) -> Assignment:
        nearest = self._siblings(field_of(component)).nearest(component) if rivals else []
        named = self.triggers.rivals_of(component) if nearest else []
        nearest += (c for c in named if c not in nearest and c.model_invocable and field_of(c) == field_of(component))
        exhibits = [*self._contexts.of(component), *map(description_exhibit, nearest)]
        questions = [Criterion(axis, "Axes", text) for axis, text in BANDS[component.kind].items()]
        return Assignment(component, "axes", exhibits, questions, (*"012345", NOT_ASSESSED), {})

    @cached_property
    def _contexts(self) -> Contexts:
        return Contexts(self.project.graph, self.catalog.folder)


def _numbered(prefix: str, group: str, lines: list[str]) -> list[Criterion]:
    return [Criterion(f"{prefix}.{number}", group, line) for number, line in enumerate(lines, 1)]
