"""The places in a document that a citation or a link can point to."""

import re
from collections import Counter
from functools import cached_property
from unicodedata import category

from harness.prose.context import torn_templates
from harness.prose.lazy_regex import regex
from harness.prose.markdown import covering
from harness.toolkit.spelling import Names
from harness.toolkit.tree import Document

SECTION_ID = r"(?:(?:[A-Z]{1,3}[-.]?|[a-z])?[0-9]{1,4}[a-z]?(?:\.(?:[0-9]{1,3}[a-z]?|[A-Z]\b)){0,5}|[IVX]{2,5}|[A-Z])"

_ID = regex(SECTION_ID)
_NUMBERED = regex(
    r"[^\w§]*(?:§ ?|(?i:section|step|phase|part|rule|stage|appendix|chapter|article|principle|gate) )?"
    rf"(?P<id>{SECTION_ID})(?![\w'’])(?<![AI](?= [a-z]))[\s.):—–-]*"
)
_MARKED = regex(rf"(?:§ ?|\((?=\S{{1,30}}\)$))({SECTION_ID})(?!\w)")
_LABEL = regex(
    r"^[ \t>]{0,12}(?:(?:[-*+|]|\d+\.) +)?(?:\*\*(?P<bold>[^*\n]{1,100})\*\*"
    r"|(?P<id>§?[A-Z]{1,3}-?[0-9][\w.]*|§[\w.]+|[0-9]+\.[0-9][0-9.]*)(?<![.:])[.:)]? (?![a-z]))",
    re.M,
)
_HEADING_LINE = regex(r"^#{2,6} (.*)", re.M)
_ITEM = regex(r"^([0-9]+)[.)] ", re.M)
_EXPLICIT_ANCHOR = regex(r"\b(?:id|name) ?= ?[\"']?([^\s\"'<>]+)|\{ ?#([\w-]+) ?\}")
_ASIDE = regex(r" [(—–]| - |:")
_PHRASE_END = regex(
    r"[.,;:!?()\[\]|`*\"—–。、]| - |\s(?:a|an|and|as|at|above|after|before|below|but|by|for|from|if|in|is|of|on|or"
    r"|so|the|then|throughout|to|when|which|while|with)\b"
)
_HUMP = regex(r"(?<=[a-z])(?=[A-Z])")
_ROUTE = regex(r"→| > | #\d")
"""As in "Setup → Keys", which names a place within a section."""
_MOST_WORDS = 12


class Sections:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._headings = document.structure.headings

    def has(self, section: str) -> bool | None:
        """Whether it holds an id, a quoted title, or a title that runs on into its sentence. None if unsure."""
        found = self._has(section)
        if found is False and (spaced := _HUMP.sub(" ", section)) != section:
            found = self._has(spaced)
        # A reader finds a heading in a template too, and after a fence that was closed too early.
        if found is False and not is_id(section) and _words(cited_title(section)) in self._heading_lines:
            return None
        return found

    def speaks_of(self, anchor: str) -> bool:
        """Whether a heading shares a word with the anchor, so that a reader still finds the place."""
        return any(word in line for word in _words(anchor.replace("-", " ")) for line in self._heading_lines)

    @cached_property
    def _heading_lines(self) -> set[tuple[str, ...]]:
        return set(map(_words, _HEADING_LINE.findall(self._document.text)))

    def _has(self, section: str) -> bool | None:
        if is_id(section):
            return self._has_id(section.upper())
        if _ROUTE.search(cited_title(section)):
            return None
        if not section[0].isalnum():
            return _words(section)[:_MOST_WORDS] in self._phrases
        return self._has_title(section)

    @property
    def is_numbered(self) -> bool:
        return len(self._ids) > 2

    def nearest(self, section: str) -> str | None:
        if is_id(section):
            return Names(self._ids.values()).nearest(section, cutoff=0.5)
        return Names(self._titles).nearest(cited_title(section), cutoff=0.5)

    @cached_property
    def anchors(self) -> frozenset[str]:
        """As GitHub makes them, and those that are given in HTML or as `{#id}`."""
        seen = Counter[str]()
        anchors = {"", "top"}
        for heading in self._headings:
            name = slug(heading.text)
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
        if self._has_nested_fences:
            anchors.update(map(slug, _HEADING_LINE.findall(self._document.text)))
        matches = self._document.matches(_EXPLICIT_ANCHOR, "id=", "id =", "name=", "name =", "{#", "{ #")
        return frozenset(anchors.union((match[1] or match[2]).lower() for match in matches))

    @cached_property
    def _has_nested_fences(self) -> bool:
        """Then Markdown takes real headings for code, and a model doesn't."""
        return bool(torn_templates(self._document) or len(self._document.find("```")) % 2)

    def nearest_anchor(self, anchor: str) -> str | None:
        return self._anchor_names.completion(anchor) or self._anchor_names.nearest(anchor, cutoff=0.5)

    @cached_property
    def _anchor_names(self) -> Names:
        return Names(self.anchors - {"top"})

    def _has_id(self, section: str) -> bool | None:
        if _key(section) in self._ids:
            return True
        opening, text = r"[ \t#]*" if "." in section else "#{2,6} ", self._document.text
        may_be_in_code = "." in section or self._has_nested_fences
        if may_be_in_code and re.search(rf"(?mi)^{opening}(?:step |phase )?{re.escape(section)}[.):]? ", text):
            return None  # a step in a block of pseudocode, or a heading after a fence that was closed too early
        if section[0].isalpha() and "." in section and all(_key(part) in self._ids for part in section.split(".")):
            return None  # heading 3 may stand under heading B
        # Where no heading has a number, readers count the headings, or the items of a list.
        is_countable = section.isdigit() and not any(key[0].isdigit() for key in self._ids)
        return None if is_countable and 0 < int(section) <= self._countable else False

    def _has_title(self, text: str) -> bool | None:
        words, phrase = _words(text)[:_MOST_WORDS], _words(cited_title(text))
        if phrase[:_MOST_WORDS] in self._phrases or any(words[:n] in self._cores for n in range(1, len(words) + 1)):
            return True
        # "§ Retry governs this" may cite "Retry policy". Some scripts don't show where a word ends.
        may_run_on = len(phrase) > 2 or (len(phrase) == 2 and phrase[1].endswith("s"))
        is_title = text[0].isupper() and cited_title(text).isascii()
        return False if is_title and not (may_run_on and phrase[:1] in self._phrases) else None

    @cached_property
    def _countable(self) -> int:
        return max([len(self._headings) - 1, *(int(number[:4]) for number in _ITEM.findall(self._document.text))])

    @cached_property
    def _labels(self) -> list[str]:
        """Bold words and ids at the start of a line, which many use as small headings."""
        document = self._document
        found = _LABEL.finditer(document.text, document.frontmatter.end)
        shown = (m for m in found if not document.in_code_block(m.end() - 1) and not document.in_comment(m.start()))
        return [match["bold"] or match["id"] for match in shown]

    @cached_property
    def _ids(self) -> dict[str, str]:
        """Each id and the ids above it, by key. Item 2 of a list under heading 4 is 4.2."""
        ids = [match["id"] for label in self._labels if (match := _NUMBERED.match(label))]
        ends = [*(heading.start for heading in self._headings[1:]), len(self._document.text)]
        for heading, end in zip(self._headings, ends, strict=False):
            own = [match["id"]] if (match := _NUMBERED.match(heading.text)) else []
            own += _MARKED.findall(heading.text)
            items = _ITEM.finditer(self._document.text, heading.end, end) if own else ()
            numbers = [item[1] for item in items if not covering(self._document.structure.code_blocks, item.start())]
            ids += [*own, *(f"{own[0]}.{number}" for number in numbers)]
        parts = [section.split(".") for section in ids]
        above = {".".join(part[:length]) for part in parts for length in range(1, len(part) + 1)}
        return {_key(section): section for section in sorted(above | {re.sub("[a-z]$", "", s) for s in above})}

    @cached_property
    def _titles(self) -> list[str]:
        titles = (*(heading.text for heading in self._headings), *self._labels)
        return [title[match.end() :] if (match := _NUMBERED.match(title)) else title for title in titles] + list(titles)

    @cached_property
    def _cores(self) -> set[tuple[str, ...]]:
        return {_words(_ASIDE.split(title)[0]) for title in self._titles}

    @cached_property
    def _phrases(self) -> set[tuple[str, ...]]:
        titles = {_words(title)[:_MOST_WORDS] for title in self._titles}
        return {words[a:b] for words in titles for a in range(len(words)) for b in range(a + 1, len(words) + 1)}


def is_id(section: str) -> bool:
    return bool(_ID.fullmatch(section))


def slug(heading: str) -> str:
    kept = (c for c in heading.strip().lower() if c.isalnum() or c in " -_" or category(c) in ("Mn", "Mc"))
    return "".join(kept).replace(" ", "-")


def cited_title(section: str) -> str:
    """What a citation's own words are, without quotes and without the rest of its sentence."""
    if is_id(section):
        return section
    return _PHRASE_END.split(section)[0].strip() if section[0].isalnum() else section[1:-1]


def _key(section: str) -> str:
    return re.sub(r"(?<=[A-Z])[-.](?=\d)", "", section.upper())


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
