"""Finds the skills, commands and agents that text or frontmatter names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.prose.lazy_regex import regex
from harness.prose.sentences import is_negated, sentence_around
from harness.toolkit.claude_code import BUILT_IN_AGENTS, GENERAL_PURPOSE
from harness.toolkit.references import Certainty, Reference, Relation
from harness.toolkit.tree import Document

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


def forks(document: Document) -> Iterator[Reference]:
    values = document.frontmatter.values
    if agent := document.frontmatter.meant("agent"):
        yield _at_key(document, "agent", Relation.FORK, agent)
    elif values.get("context") == "fork":
        yield _at_key(document, "context", Relation.FORK, GENERAL_PURPOSE)


def preloads(document: Document) -> Iterator[Reference]:
    for name in document.frontmatter.names("skills"):
        yield _at_key(document, "skills", Relation.PRELOAD, name)


def _at_key(document: Document, key: str, relation: Relation, target: str) -> Reference:
    offset = document.offset_of(document.frontmatter.line_of(key))
    return Reference(relation, target, document, offset, Certainty.CERTAIN, verbatim=True)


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


_OF_AN_AGENT = regex(r"(?i:agent|spawn|launch|dispatch|delegat)|\bTask\b")


def is_own_name(reference: Reference, name: str) -> bool:
    """Whether the skill of this name means itself here, and not an agent of the same name."""
    if reference.relation is not Relation.MENTION or reference.target.rpartition(":")[2] != name:
        return False
    text = reference.document.text
    sentence = text[slice(*sentence_around(text, reference.offset))]
    return reference.is_commented_out or not _OF_AN_AGENT.search(sentence.replace(name, ""))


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
