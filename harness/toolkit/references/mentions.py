"""The names of known agents, wherever they stand."""

import re
from collections.abc import Iterable, Iterator

from harness.toolkit.claude_code import BUILT_IN_AGENTS
from harness.toolkit.document import Document
from harness.toolkit.patterns import regex
from harness.toolkit.references import Reference, Relation

_WORD = regex(r"[a-z0-9_-]+")
_ONLY_WORDS = bytes(code if _WORD.match(chr(code)) else 32 for code in range(256))
_PREFIX = regex(r"(?:[A-Za-z0-9_-]+:)+$")
_THEN_AGENT = regex(r"[`*\"']*\s+(?:sub-?)?agents?\b", re.I)
_AFTER_AGENT = regex(r"\b(?:agents?|subagents?|launch|dispatch|delegate to)[:*]*\s+(?:an?\s+|the\s+)?[`*]+$", re.I)
_EVERYDAY_WORDS = ("Explore", "Plan")
_BUILT_IN = (*_EVERYDAY_WORDS, *(name for name in BUILT_IN_AGENTS if "-" in name))


class MentionFinder:
    """The cost doesn't grow with the number of names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._own = frozenset(names)
        self._words: dict[bytes, list[str]] = {}
        self._phrases: list[str] = []
        for name in sorted({*self._own, *_BUILT_IN}):
            if name.isascii() and _WORD.fullmatch(name.lower()):
                self._words.setdefault(name.lower().encode(), []).append(name)
            else:
                self._phrases.append(name)

    def find(self, document: Document) -> Iterator[Reference]:
        present = self._words.keys() & document.folded.encode().translate(_ONLY_WORDS).split()
        for name in (name for word in sorted(present) for name in self._words[word]):
            yield from self._at(document, name, document.find(name.lower()))
        for name in self._phrases:
            yield from self._at(document, name, (m.start() for m in re.finditer(re.escape(name), document.text)))

    def _at(self, document: Document, name: str, offsets: Iterable[int]) -> Iterator[Reference]:
        text, folded = document.text, document.folded
        for start in offsets:
            end = start + len(name)
            if _WORD.match(folded, end, end + 1) or (start and _WORD.match(folded, start - 1, start)):
                continue
            before = text[max(start - 80, 0) : start]
            if before.endswith("\nname: ") or (before.endswith(("/", ".")) and "agents/" not in before[-40:]):
                continue
            is_everyday = name in _EVERYDAY_WORDS and name not in self._own
            is_exact = text[start:end] == name
            if is_everyday:
                is_marked = before.endswith("`") and text[end : end + 1] == "`"
                if not (is_exact and (is_marked or _THEN_AGENT.match(text, end) or _AFTER_AGENT.search(before))):
                    continue
            elif not (is_exact or "-" in name or _THEN_AGENT.match(text, end)):
                continue
            prefix = _PREFIX.search(before) if before.endswith(":") else None
            yield Reference(Relation.MENTION, (prefix[0] if prefix else "") + name, document, start)
