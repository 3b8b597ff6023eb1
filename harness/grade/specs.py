"""Reads the folder of test specs, with its catalog and its rubric."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from posixpath import basename
from typing import NamedTuple

from msgspec import Struct

from harness.grade.items import Unassessable
from harness.prose.markdown import list_items, table_rows
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at, read_yaml
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document, join, normalise

USUAL_FOLDERS = ("studio-tests", "CCGS Skill Testing Framework")
_HEADING = re.compile(r"^(#{1,6})[ \t]+(.*)", re.M)
_CASE = re.compile(r"case\s+\w+", re.I)
# The colon may stand inside or outside the bold, and after a parenthesis.
_LABEL = re.compile(r"\n\*\*([^*\n]+?)(?::\*\*|\*\*(?: \([^)\n]*\))?:)")
_BARE_LABEL = re.compile(r"^(\*\*(?:assertions|expected)[^*:\n]*\*\*)[ \t]*$", re.I | re.M)


class Section(NamedTuple):
    level: int
    title: str
    line: int
    text: str
    """Up to the next heading of the same or a higher level."""
    own_text: str
    """Up to the next heading of any level."""


def sections(document: Document) -> list[Section]:
    """Only headings with `#` count, as a rule of `---` below a paragraph would make a heading of it."""
    text, found = document.text, []
    following = dict.fromkeys(range(1, 7), len(text))
    for heading in reversed(document.structure.headings):
        if (match := _HEADING.match(text, heading.start)) and not document.in_comment(heading.start):
            level, start = len(match[1]), match.end()
            title, line = match[2].strip("#`* \t"), document.line_at(heading.start)
            found.append(Section(level, title, line, text[start : following[level]], text[start : following[6]]))
            following.update(dict.fromkeys(range(level, 7), heading.start - 1))
    return found[::-1]


class SpecCase(NamedTuple):
    title: str
    text: str
    checks: list[str]
    """Where it has several lists, each starts with the label above it."""


class Spec(NamedTuple):
    static: list[str]
    cases: list[SpecCase]
    protocol: list[str]


def parse_spec(document: Document) -> Spec:
    if document.problem:
        raise Unassessable(f"{document.path} can't be read: {document.problem}")
    parts = sections(document)
    case_parts = list(_case_sections(parts))
    cases = [_case(document.path, part) for part in case_parts]
    if not cases:
        raise Unassessable(f"{document.path} is in no known shape: it has no `### Case N: title` heading")
    static, protocol = (_listed(parts, title, case_parts) for title in ("static assertions", "protocol compliance"))
    return Spec(static, cases, protocol)


def _case_sections(parts: list[Section]) -> Iterator[Section]:
    """A case under another title, such as "Edge case", must not drop out of the verdict."""
    open_level = None
    for part in parts:
        is_within_case = open_level is not None and part.level > open_level
        open_level = open_level if is_within_case else None
        has_checks = any(label.lower().startswith(("assertions", "expected")) for label, _ in _labelled(part.own_text))
        if part.level > 1 and (_CASE.match(part.title) or (has_checks and not is_within_case)):
            open_level = open_level or part.level
            yield part


def _labelled(text: str) -> list[tuple[str, str]]:
    """Each label, with the text under it. One that heads a list of checks needs no colon."""
    _, *pieces = _LABEL.split(_BARE_LABEL.sub(r"\1:", text))
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def _listed(parts: list[Section], title: str, cases: list[Section]) -> list[str]:
    """A case may stand under that heading, and its lists are its own."""
    items = []
    for part in (part for part in parts if part.title.lower().startswith(title)):
        of_cases = {line for case in cases if case.line > part.line for line, _ in _lines(case)}
        items += list_items("\n".join(text for line, text in _lines(part) if line not in of_cases))
    return items


def _lines(part: Section) -> Iterator[tuple[int, str]]:
    return enumerate(part.text.split("\n"), part.line)


def _case(path: str, section: Section) -> SpecCase:
    labelled = _labelled(section.text)
    checks = _checks(labelled, "assertions") or _checks(labelled, "expected")
    if not checks:
        problem = f"`{section.title}` has neither **Assertions:** nor **Expected behavior:**"
        raise Unassessable(f"{path}:{section.line} is in no known shape: {problem}")
    return SpecCase(section.title, section.text.strip().removesuffix("---").strip(), checks)


def _checks(labelled: list[tuple[str, str]], word: str) -> list[str]:
    lists = [(label, text) for label, text in labelled if word in label.lower()]
    return [
        f"{label}: {item}" if len(lists) > 1 else item
        for label, text in lists
        for item in list_items(text) or [" ".join(text.strip().removesuffix("---").split())]
        if item
    ]


class Category(NamedTuple):
    text: str
    """The whole section, for its prose and its exceptions."""
    metrics: list[str]


def parse_category(document: Document, kind: str, name: str) -> Category:
    if document.problem:
        raise Unassessable(f"{document.path} can't be read: {document.problem}")
    section = _section(document, kind, name)
    metrics = [f"{row[0].replace('**', '')}: {' | '.join(row[1:])}" for row in table_rows(section.text) if row[1:]]
    if not metrics:
        raise Unassessable(f"{document.path}:{section.line}: the section `{name}` has no table of metrics")
    return Category(section.text.strip(), metrics)


def _section(document: Document, kind: str, name: str) -> Section:
    """A skill and an agent can have categories of the same name, and neither borrows the other's."""
    heading, under = f"{kind} categories", ""
    for section in sections(document):
        if section.level <= 2:
            under = section.title.lower()
        elif under == heading and section.title.lower() == name.lower():
            return section
    raise Unassessable(f"{document.path} has no section `### {name}` under `## {heading.title()}`")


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
        self._category = cache(parse_category)
        self.folder = _folder(toolkit)
        self.exists = self._tree.is_folder(self.folder)
        path = join(self.folder, "catalog.yaml")
        self.path = path if self._tree.is_file(path) else None
        file = read_yaml(toolkit.root / path, _CatalogFile, path) if self.path else _CatalogFile()
        kinds = (("skill", file.skills), ("agent", file.agents))
        self.entries = {(kind, entry.name): entry for kind, entries in kinds for entry in entries}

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
        return parse_spec(self._tree.document(path))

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
            (kind, basename(path)): path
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
