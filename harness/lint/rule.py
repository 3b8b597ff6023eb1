"""What a rule is given, and the problems that it yields."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from harness.lint.findings import Severity as Severity
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.spec.config import Preset, Profile
from harness.toolkit.classes import Classes
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document, is_within
from harness.toolkit.wiring import Declared, Wiring

if TYPE_CHECKING:
    from harness.spec.cases import CaseFile
    from harness.toolkit.casebook import CaseBook

_PAGE = regex(r"(?<![\w./-])[\w./-]{1,200}\.md\b")
SHELL_LANGUAGES = frozenset({"sh", "bash", "zsh", "shell", "console", "shell-session", "fish", "powershell", "pwsh"})
_FOR_PEOPLE = ("readme", "changelog", "license", "licence", "notice", "contributing")
# Latin, Greek and Cyrillic. In Chinese, Japanese and Korean, a word may end with no space after it.
_LETTER = "[A-Za-z0-9À-ÖØ-öø-ɏ\u1e00-\u1eff\u0386-\u052f]"


class Problem(NamedTuple):
    """What a rule yields. The engine makes a finding of it."""

    path: str
    line: int
    message: str
    help: str
    severity: Severity | None = None
    """Where this one differs from the rule's."""
    span: Span | None = None
    edits: tuple[Span, ...] = ()
    """The repair, if it is certain: parts of lines, each with its new text."""
    cause: str = ""
    """Problems of one rule and cause are reported as one. By default, those that read the same have one cause."""
    words: Sequence[str] = ()
    """Without a span, the first of these that is in the line is marked, or else the whole line."""


Problems = Iterator[Problem]


def problem_at(
    document: Document,
    span: Span,
    message: str,
    remedy: str,
    severity: Severity | None = None,
    *,
    write: str | None = None,
    cause: str = "",
) -> Problem:
    """`write` is the text that certainly belongs in place of the span."""
    edits = () if write is None else (span._replace(text=write),)
    return Problem(document.path, document.line_at(span.start), message, remedy, severity, span, edits, cause)


def problem_at_key(
    component: Component, key: str, message: str, remedy: str, severity: Severity | None = None
) -> Problem:
    return Problem(component.path, component.document.frontmatter.line_of(key), message, remedy, severity, words=[key])


def about(
    value: Declared,
    message: str,
    remedy: str,
    severity: Severity | None = None,
    *,
    write: str | None = None,
    cause: str = "",
) -> Problem:
    """`write` is the text that certainly belongs in place of a JSON string."""
    span = value.span if isinstance(value.value, str) or isinstance(value.key, int) else value.key_span
    if write is not None and value.is_json and value.document.text[span.start + 1 : span.end - 1] == value.text:
        inside = span._replace(start=span.start + 1, end=span.end - 1)
        return problem_at(value.document, inside, message, remedy, severity, write=write, cause=cause)
    return problem_at(value.document, span, message, remedy, severity, cause=cause)


class Subject:
    """Rules report on `components`, and look up the rest in `toolkit`. They share one graph, and so its caches."""

    def __init__(
        self,
        toolkit: Toolkit,
        names: Sequence[str] | None = None,
        profile: Profile | None = None,
        preset: Preset | None = None,
    ) -> None:
        self.toolkit = toolkit
        self.profile = profile or toolkit.config.profile
        self.preset = preset or toolkit.config.preset
        self.graph = Graph(toolkit, only_reached=True)
        self.wiring = Wiring(toolkit)
        self.classes = Classes(toolkit)
        self.is_whole = not names
        self.components = toolkit.select(names)
        self.skills = [component for component in self.components if component.kind == "skill"]
        self.agents = [component for component in self.components if component.kind == "agent"]
        self.commands = [component for component in self.components if component.kind == "command"]
        self.classed = [c for c in self.components if self.classes.name_of(c) in self.classes.defined]
        self.parsed = [c for c in self.components if not (c.document.problem or c.document.frontmatter.lost)]
        """Those whose frontmatter the runtime can read. The others have one finding that says so."""

    @cached_property
    def texts(self) -> list[tuple[Document, Component]]:
        """The documents whose links and citations are checked, each with the component that brings it."""
        return self.graph.texts(self.components)

    def covers(self, path: str) -> bool:
        """Whether a file belongs to what was chosen: its own, or one that configures its plugin or project."""
        homes = (c.plugin.root if c.plugin else c.project for c in self.components)
        is_own = any(is_within(path, c.folder or c.path) for c in self.components)
        return is_own or (path.endswith(".json") and any(home and is_within(path, home) for home in homes))

    def is_read_by_path(self, path: str) -> bool:
        """Whether another component names the file, so that it serves even if Claude Code doesn't load it."""
        ending = tuple(path.split("/")[-3 if path.endswith("/SKILL.md") else -2 :])
        return bool(self._readers.get(ending, set()) - {path})

    @cached_property
    def _readers(self) -> dict[tuple[str, ...], set[str]]:
        """By the last two and three parts of a path, the components that name it."""
        readers: dict[tuple[str, ...], set[str]] = {}
        for component in self.toolkit.components:
            for named in _PAGE.findall(component.document.text):
                for length in (2, 3):
                    readers.setdefault(tuple(named.split("/")[-length:]), set()).add(component.path)
        return readers

    @cached_property
    def case_book(self) -> "CaseBook":
        from harness.toolkit.casebook import CaseBook

        return CaseBook(self.toolkit)

    @cached_property
    def case_file(self) -> Callable[[Component], "CaseFile"]:
        """Read once, however many rules ask."""
        return cache(self.case_book.file_of)

    def texts_of(self, component: Component) -> list[Document]:
        """What a component brings for the model to read."""
        documents, own = self.graph.documents(component), component.document
        return [doc for doc in documents if doc is own or not basename(doc.path).lower().startswith(_FOR_PEOPLE)]

    def bodies(self, component: Component) -> Iterator[str]:
        return map(body_of, self.texts_of(component))

    def mentions(self, component: Component, phrase: str) -> bool:
        return any(has_phrase(body, phrase) for body in self.bodies(component))


def body_of(document: Document) -> str:
    return document.uncommented[document.frontmatter.end :]


def has_phrase(text: str, phrase: str) -> bool:
    """As whole words, wherever the lines wrap: `§A3` isn't in `§A30`, nor `PASS` in `BYPASS`."""
    words = r"[\s>]+".join(map(re.escape, normalize("NFC", phrase).split()))
    pattern = rf"(?:(?<!{_LETTER})|(?!{_LETTER})){words}(?:(?!{_LETTER})|(?<!{_LETTER}))"
    return re.search(pattern, normalize("NFC", text)) is not None


def language_of(block: Span) -> str:
    return "".join(block.text.lower().split()[:1])
