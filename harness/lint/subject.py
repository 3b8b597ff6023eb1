"""What a rule is given, and the readings of its texts, keys and tool lists that rules share."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

from harness.errors import nearest
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.spec.config import Preset, Profile
from harness.toolkit.classes import Classes
from harness.toolkit.claude_code import AGENT_KEYS, RETIRED_TOOLS, SKILL_KEYS, TOOLS
from harness.toolkit.graph import Graph
from harness.toolkit.model import Component, Kind, Toolkit
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Document, is_within
from harness.toolkit.wiring import Wiring

if TYPE_CHECKING:
    from harness.spec.cases import CaseFile
    from harness.toolkit.casebook import CaseBook

_PAGE = regex(r"(?<![\w./-])[\w./-]{1,200}\.md\b")
SHELL_LANGUAGES = frozenset({"sh", "bash", "zsh", "shell", "console", "shell-session", "fish", "powershell", "pwsh"})
_FOR_PEOPLE = ("readme", "changelog", "license", "licence", "notice", "contributing")
# Latin, Greek and Cyrillic. In Chinese, Japanese and Korean, a word may end with no space after it.
_LETTER = "[A-Za-z0-9À-ÖØ-öø-ɏ\u1e00-\u1eff\u0386-\u052f]"
_CUSTOMARY = frozenset({"class", "version", "author", "tags", "metadata", "license"})
_ON_AGENTS = {"allowedtools": "tools"}
_ON_SKILLS = {"tools": "allowed-tools"}
_TOOLS = Names(TOOLS)
_ALIASES = {"Task": "Agent"}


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


def texts_of(subject: Subject, component: Component) -> list[Document]:
    """What a component brings for the model to read."""
    documents = subject.graph.documents(component)
    own = component.document
    return [doc for doc in documents if doc is own or not basename(doc.path).lower().startswith(_FOR_PEOPLE)]


def bodies(subject: Subject, component: Component) -> Iterator[str]:
    return (document.uncommented[document.frontmatter.end :] for document in texts_of(subject, component))


def mentions(subject: Subject, component: Component, phrase: str) -> bool:
    return any(has_phrase(body, phrase) for body in bodies(subject, component))


def has_phrase(text: str, phrase: str) -> bool:
    """As whole words, wherever the lines wrap: `§A3` isn't in `§A30`, nor `PASS` in `BYPASS`."""
    from unicodedata import normalize

    words = r"[\s>]+".join(map(re.escape, normalize("NFC", phrase).split()))
    pattern = rf"(?:(?<!{_LETTER})|(?!{_LETTER})){words}(?:(?!{_LETTER})|(?<!{_LETTER}))"
    return re.search(pattern, normalize("NFC", text)) is not None


def language_of(block: Span) -> str:
    return "".join(block.text.lower().split()[:1])


def known_keys(kind: Kind) -> frozenset[str]:
    return AGENT_KEYS if kind == "agent" else SKILL_KEYS


def ignored_keys(subject: Subject) -> Iterator[tuple[Component, str, str | None]]:
    """Each key that the runtime ignores, with the key that seems to be meant."""
    for component in subject.parsed:
        for key in component.frontmatter:
            if key not in known_keys(component.kind) and key not in _CUSTOMARY:
                meant = _meant(component.kind, key)
                yield component, key, None if meant in component.frontmatter else meant


def is_tool_list_of_skills(component: Component, key: str) -> bool:
    return component.kind == "agent" and _letters(key) == "allowedtools"


@cache
def _meant(kind: Kind, key: str) -> str | None:
    spellings = {_letters(known): known for known in (*known_keys(kind), "class")}
    spellings |= _ON_AGENTS if kind == "agent" else _ON_SKILLS
    letters = _letters(key)
    if letters in spellings:
        return spellings[letters]
    # `agents` and `models` are more often an author's own lists than slips.
    if letters.removesuffix("s") in ("agent", "model", "context", "name", "classe", "mode") or len(letters) > 40:
        return None
    close = nearest(letters, [known for known in spellings if abs(len(known) - len(letters)) <= 2], cutoff=0.86)
    swapped = next((known for known in spellings if known[0] == letters[:1] and sorted(known) == sorted(letters)), None)
    return spellings.get(close or swapped or "")


def _letters(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "").replace(" ", "")


class Grant(NamedTuple):
    written: str
    tool: str
    scope: str
    """What stands in its parentheses."""
    line: int
    span: Span


def tool_keys(component: Component) -> tuple[str, str]:
    return ("tools", "disallowedTools") if component.kind == "agent" else ("allowed-tools", "disallowed-tools")


def grants(component: Component, key: str) -> Iterator[Grant]:
    document = component.document
    for written in document.frontmatter.names(key):
        tool, _, scope = written.strip("[]\"'").partition("(")
        first = document.offset_of(document.frontmatter.line_of(key))
        offset = document.text.find(written, first, document.frontmatter.end)
        span = Span(offset, offset + len(written)) if offset >= 0 else Span(first, first)
        yield Grant(
            written, _ALIASES.get(tool, tool), scope.removesuffix(")").strip(), document.line_at(span.start), span
        )


class StrangeTool(NamedTuple):
    component: Component
    key: str
    name: str
    meant: str | None
    """The tool of which it is a misspelling."""

    @property
    def line(self) -> int:
        return self.component.document.frontmatter.line_of(self.key)


def strange_tools(subject: Subject) -> Iterator[StrangeTool]:
    for component in subject.parsed:
        for key in tool_keys(component):
            for name in dict.fromkeys(rule.partition("(")[0] for rule in component.document.frontmatter.names(key)):
                if name and name not in TOOLS and name != "*" and not name.startswith("mcp__"):
                    letters = name.replace("_", "").replace("-", "")
                    meant = None if name in RETIRED_TOOLS else _TOOLS.misspelt_as(letters)
                    yield StrangeTool(component, key, name, meant)
