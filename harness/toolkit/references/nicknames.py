"""Agents that an instruction calls by a part of their name, as in "spawn the correctness agent"."""

import re
from collections.abc import Iterator, Sequence

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex
from harness.toolkit.prose import is_negated

_BEFORE_THE_NOUN = regex(
    r"\b(?:spawn|launch|dispatch|delegate|invoke|start|run|use|call|ask|send|hand)(?:e?s|ing)?\b[^.:;\n]{0,40}?"
    r"\b(?:the|an?|both)\s+(?P<names>[\w`*,\s-]{2,100}?)[`*]*\s+(?:sub-?)?$",
    re.I,
)
_BETWEEN_NAMES = regex(r"\s*(?:,|\b(?:and|or|then|the|an?|(?:sub-?)?agents?)\b)\s*", re.I)


def nicknamed(document: Document, names: Sequence[str]) -> Iterator[str]:
    """Each of the names that is the only one to have all the words of such a phrase."""
    for noun in document.find("agent"):
        match = _BEFORE_THE_NOUN.search(document.text, max(noun - 160, 0), noun)
        if match and not is_negated(document.text, noun):
            for phrase in filter(None, map(_words, _BETWEEN_NAMES.split(match["names"]))):
                fitting = {name for name in names if phrase <= _words(name)}
                yield from fitting if len(fitting) == 1 else ()


def _words(text: str) -> set[str]:
    """Without their endings, so that "the security review agent" fits `security-reviewer`."""
    return {re.sub(r"(?<=...)(?:er|or|ing|s)$", "", word) for word in re.findall(r"[^\W_]+", text.lower())}
