"""Looser wordings of a spawn. Programs and events are launched too, so the name must be that of a role."""

import re
from collections.abc import Iterator

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex

_NAME = r"(?P<name>(?-i:[a-z][a-z0-9:]{0,40}+(?:-[a-z0-9:]{0,30}[a-z0-9]){1,6}+))"
_MARKS = r"(?:\*\*`?|[`\"“])"
_ROLE = regex(r"(?:er|or|[glnt]ist|yst|tect|ant|-agent|-lead|-expert|-bot|-pro|-judge|-critic|-scout)\Z")
_THING = regex(
    r"(?:server|container|docker|browser|handler|worker|watcher|[es][im]+ulator|cluster|player|user|order|layer"
    r"|error|editor|folder|filter|header|buffer|timer|tier|other|-per|-for|-or|(?<!ia)list|tenant|vendor|provider)(?:-agent)?\Z"
)
_AFTER_VERB = regex(
    r"(?:\b(?:launch|dispatch|(?:delegate|hand)(?: [\w-]+){0,4}? to)|(?<![\w.])spawn) (?:(?:the|an?) )?"
    rf"{_MARKS}{_NAME}[`*\"”]",
    re.I,
)
_BEFORE_NOUN = regex(
    r"\b(?:(?:spawn|launch|dispatch|invoke|use|have|ask) (?:the|an?)|(?:to|via|with) the)"
    rf" {_MARKS}?{_NAME}[`*\"”]* (?:sub-?)?\Z",
    re.I,
)
_MENTION = regex(rf"@agent-{_NAME}")
_OPENS_A_LIST = regex(r"spawn\b(?P<words>[^\n.:`]{0,60}):\**", re.I)
_ABOUT_AGENTS = regex(r"agent|task|parallel|following|\A\**\Z", re.I)
_ITEM = regex(r"(?:,?(?: and)? |[^\n]{0,300}\n\n?[ \t]*(?:[-*]|\d+\.) )\**`(?P<name>[a-z][a-z0-9:-]{0,120})`")


def handovers(document: Document) -> Iterator[re.Match[str]]:
    yield from document.matches(_MENTION, "@agent-")
    after_verb = document.matches(_AFTER_VERB, "launch", "dispatch", "delegate", "hand", "spawn")
    for match in (*after_verb, *_before_noun(document), *_listed(document)):
        if "-" in match["name"] and _ROLE.search(match["name"]) and not _THING.search(match["name"]):
            yield match


def _before_noun(document: Document) -> Iterator[re.Match[str]]:
    text = document.text
    for offset in document.find("agent"):
        last_words = text[max(offset - 40, 0) : offset].rsplit(" ", 2)
        could_be_a_name = len(last_words) > 1 and "-" in last_words[-2]
        if could_be_a_name and (match := _BEFORE_NOUN.search(text, max(offset - 120, 0), offset)):
            yield match


def _listed(document: Document) -> Iterator[re.Match[str]]:
    """In "Spawn these agents:", the names that follow, or that open the items of a list."""
    end = 0
    for opening in document.matches(_OPENS_A_LIST, "spawn"):
        if opening.end() > end and _ABOUT_AGENTS.search(opening["words"]):
            end = opening.end()
            while item := _ITEM.match(document.text, end):
                yield item
                end = item.end()
