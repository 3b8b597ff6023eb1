"""Calls of skills and commands."""

import re
from collections.abc import Iterator

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex
from harness.toolkit.references import Certainty, Reference, Relation

_NAME = r"(?P<name>[a-z0-9][a-z0-9_-]{0,80}+(?::[a-z0-9][a-z0-9_-]{0,80}+){0,3}+)"
_END = r"(?![\w/{<\[]|\*(?!\*)|[.:][\w*{<\[])"
_SLASH = regex(rf"/(?<![^\s`(*\"]/){_NAME}{_END}")
_BARE = regex(rf"(?<![\w/.:@-]){_NAME}{_END}")
_TOOL = regex(rf"(?<![\w.])Skill\(\s*+\{{?\s*+(?:\"?(?:skill|name|command)\"?\s*[:=]\s*)?[\"'`]?/?{_NAME}[\"'`,) :]")
_TOOL_IN_PROSE = regex(
    rf"Skill[`*]* tool,? (?:with|to (?:invoke|run|call|load)) (?:the )?(?:`?skill[:=] ?[\"']|\**`/?){_NAME}[\"'`]"
)
_BEFORE_NOUN = regex(rf"(?:`/?|\*\*){_NAME}[`*]+\Z")
_AFTER_NOUN = regex(rf"skill[:*]{{0,3}} \**`/?{_NAME}`", re.I)
_VERB = regex(
    r"\b(?:run|invoke|call|use|load|apply|follow|trigger|activate|execute|see"
    r"|(?:delegate|hand(?: it)?(?: off| over)?) to):?\s+(?:the\s+)?(?:skill:?\s+)?[`*/]*\Z",
    re.I,
)


def calls(document: Document) -> list[Reference]:
    """`verbatim` marks a call of the Skill tool. A slash alone is no more than possible: routes look the same."""
    text = document.text
    found = {match.start("name"): (match, Certainty.POSSIBLE) for match in _SLASH.finditer(text)}
    found.update((match.start("name"), (match, Certainty.LIKELY)) for match in _with_noun(document))
    for pattern, *words in ((_TOOL, "skill("), (_TOOL_IN_PROSE, "skill tool", "skill` tool", "skill** tool")):
        found.update((match.start("name"), (match, Certainty.CERTAIN)) for match in document.matches(pattern, *words))
    return [
        Reference(Relation.CALL, match["name"], document, offset, certainty, verbatim=certainty is Certainty.CERTAIN)
        for offset, (match, certainty) in found.items()
    ]


def prefixed(document: Document, plugin: str) -> Iterator[Reference]:
    """`plugin:name`, with no slash."""
    for offset in document.find(f"{plugin.lower()}:"):
        match = _BARE.match(document.text, offset)
        if match and ":" in match["name"] and offset >= document.frontmatter.end:
            yield Reference(Relation.CALL, match["name"], document, offset)


def is_told_to_run(reference: Reference) -> bool:
    return bool(_VERB.search(reference.document.text, max(reference.offset - 40, 0), reference.offset))


def _with_noun(document: Document) -> Iterator[re.Match[str]]:
    text = document.text
    for offset in document.find("skill"):
        is_noun = text[offset - 2 : offset] in ("` ", "* ") and not text[offset + 5 : offset + 6].isalnum()
        if match := (
            _BEFORE_NOUN.search(text, max(offset - 100, 0), offset - 1) if is_noun else _AFTER_NOUN.match(text, offset)
        ):
            yield match
