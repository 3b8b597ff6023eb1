"""What a document refers to. Each module finds one family of references, and none knows what exists."""

import re
from enum import Enum, IntEnum
from functools import lru_cache

from msgspec import Struct

from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span
from harness.prose.sentences import is_negated
from harness.toolkit.model import Component
from harness.toolkit.tree import Document

_AUTHORING = regex(r"(?:creat|mak|writ|author|develop|build|review|craft)(?:e|er|or|ing|ion|ment)?|dev|meta|new|guide")
_AUTHORED = regex(r"(?:skill|subagent|agent|command|plugin|hook)s?")
_SAMPLE_FILE = regex(
    r"(?:^|[/._-])(?:templates?|examples?|samples?|assets|fixtures?|evals?|scaffold|boilerplate|upstream|vendor(?:ed)?)"
    r"(?:[/._-]|$)|(?:^|/)(?:codex|opencode|gemini|cursor|copilot|windsurf|kiro|antigravity)(?:[/._-]|$)",
    re.I,
)
# A heading's link to itself, a link to a page from the site's root, and a site generator's markup.
_OF_A_SITE = regex(r"\[[\u200b¶#]?\]\(#|\]\(/[\w/-]+[#)]|\n\{: |\n:::\w|<%= |\{\{[<%] ")


class Relation(Enum):
    FORK = "fork"
    """A skill's `agent:`, or a fork without one."""
    SPAWN = "spawn"
    MENTION = "mention"
    """An agent's name, with no sign of what is done with it."""
    PRELOAD = "preload"
    CALL = "call"
    """Of a skill or command."""
    CITATION = "citation"
    LINK = "link"
    PATH = "path"
    IMPORT = "import"


class Certainty(IntEnum):
    """How sure it is that the words are a reference, and so that a missing target is a fault."""

    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Reference(Struct):
    relation: Relation
    target: str
    """As it is written."""
    document: Document
    offset: int
    certainty: Certainty = Certainty.POSSIBLE
    fragment: str = ""
    """The place inside the target that is meant."""
    verbatim: bool = False
    """Whether the runtime gets these very characters, with no model to interpret them."""

    @property
    def line(self) -> int:
        return self.document.line_at(self.offset)

    @property
    def span(self) -> Span:
        """That of its target, which in frontmatter stands after the key. It is empty if that is spelt otherwise."""
        skip, reach = (len("agent:"), 20) if self.relation is Relation.FORK else (0, 80)
        start = self.document.text.find(self.target, self.offset + skip, self.offset + len(self.target) + reach)
        return Span(start, start + len(self.target)) if start >= 0 else Span(self.offset, self.offset)

    @property
    def is_commented_out(self) -> bool:
        return self.document.in_comment(self.offset)

    @property
    def negated(self) -> bool:
        is_key = self.relation in (Relation.FORK, Relation.PRELOAD)
        return not is_key and is_negated(self.document.text, self.offset)


def is_sample_file(document: Document, owner: Component) -> bool:
    """Whether it is a model for output, a copy of a web page, or for another program. Its references hold there."""
    if document is owner.document:
        return False
    if teaches_authoring(owner):
        return True
    return is_sample_path(document.path.removeprefix(f"{owner.folder}/")) or _is_from_a_site(document)


def is_sample_path(path: str) -> bool:
    return bool(_SAMPLE_FILE.search(path))


@lru_cache(maxsize=8)
def _is_from_a_site(document: Document) -> bool:
    return document.has("](#", "](/", "\n{: ", "\n:::", "<%= ", "{{") and bool(_OF_A_SITE.search(document.text))


def teaches_authoring(owner: Component) -> bool:
    """Whether its name says that it is about writing skills and their kin, so that what it names is mostly made up."""
    words = set(re.split("[-_:]", owner.name.lower()))
    return any(_AUTHORING.fullmatch(word) for word in words) and any(_AUTHORED.fullmatch(word) for word in words)


def is_a_guide(document: Document) -> bool:
    """Whether it teaches how to write skills, agents or plugins, and so is full of made-up names."""
    return document.has("plugin.json", ".claude/agents", "frontmatter")
