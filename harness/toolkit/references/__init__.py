"""What a document refers to. Each module finds one family of references, and none knows what exists."""

from enum import Enum, IntEnum

from msgspec import Struct

from harness.prose.markdown import Span
from harness.prose.sentences import is_negated
from harness.toolkit.tree import Document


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
        start = self.document.text.find(self.target, self.offset, self.offset + len(self.target) + 80)
        if self.relation is Relation.FORK:
            start = self.document.text.find(
                self.target, self.offset + len("agent:"), self.offset + len(self.target) + 20
            )
        return Span(start, start + len(self.target)) if start >= 0 else Span(self.offset, self.offset)

    @property
    def is_commented_out(self) -> bool:
        return self.document.in_comment(self.offset)

    @property
    def negated(self) -> bool:
        is_key = self.relation in (Relation.FORK, Relation.PRELOAD)
        return not is_key and is_negated(self.document.text, self.offset)
