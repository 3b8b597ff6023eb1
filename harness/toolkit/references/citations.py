"""Citations of sections with `§`, and the file that each one names."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from harness.toolkit.document import Document
from harness.toolkit.patterns import regex
from harness.toolkit.references import Certainty, Reference, Relation
from harness.toolkit.sections import SECTION_ID

THIS_FILE = "."

_MARK = regex(
    rf"(?P<mark>§§?)[ \xa0]?\**(?:(?:(?:Step|Phase|Section|Rule) (?=\d))?"
    rf"(?P<id>{SECTION_ID})(?![A-Za-z0-9]|-[a-z]|-(?![IVX]+\b)[A-Z]{{2,}}\b)"
    r"|(?P<quoted>[\"“][^\n\"”§]{1,100}[\"”]|['‘`「][^\n\"”`」§]{1,100}?['’`」](?![a-z]))"
    r"|(?P<words>[^\W_][^\n§]{0,80}))"
)
_RANGE = regex(rf"[–—-](?P<id>{SECTION_ID})(?![\w-]| (?:lines|times|words|items)\b)")
_LIST = regex(rf"(?: ?[–—-] ?|, (?:and )?| (?:and|to|&) )(?P<id>{SECTION_ID})(?![\w-])")
_SPACE = r"[ \xa0]*+(?:\n[ \t>]*+)?"
_FILE = r"(?P<file>[\w./~${}-]+\.(?:md|markdown|mdx|txt))"
_LINK = r"\]\(<?(?P<link>[^()\n#>]*+)[^()\n]*+\)"
_GAP = regex(
    rf"[`*_\"]*+(?:['’]s?|[,:]| [—–-]| under| at)?{_SPACE}"
    r"(?:\(?(?:see|especially|specifically|in particular) |\(|[Ss]ection |[の의] ?)?[`*_]*+\Z"
)
_NAME_BEFORE = regex(
    rf"(?:{_LINK}|`(?<![^\s(*]`)(?P<spaced>[\w.][^`\n ]*+ [^`\n]+\.md)"
    rf"|(?<![\w./~${{}}-])(?:{_FILE}|(?P<stem>[A-Z][A-Z_-]{{2,}})))\Z"
)
_LINK_AROUND = regex(rf"[^\[\]\n]{{0,120}}{_LINK}")
_NAME_AFTER = regex(
    rf"[`*]*(?: \([^()\n]{{0,60}}\))?\s+(?:of|in|from)\s+(?:the\s+)?[`*]*(?:\[[^\]\n]{{0,120}}{_LINK}|{_FILE})"
)
_OF_ANOTHER = regex(r"[`*]* of (?:the|that|their|its|your) (?!same\b)")
_HERE = regex(r"[`*]*,? \(?(?:above|below|(?:of|in) this (?:file|skill|document))\b")
_JOINT = regex(r"[`*]*(?: \([^()\n]{0,60}\))?\s*(?:[,/+&–—-]|,? ?(?:and|or|to|through))?\s*[`*]*")
_OUTSIDE = regex(
    r"(?:\b(?:C\.?F\.?R|U\.?S\.?C|GDPR|HIPAA|CCPA|SOX|BGB|StGB|UCC|WCAG|Act|Code|Stat|Regulation|Directive)\.?"
    r"|\b(?:ISO|IEC|IEEE|RFC|NIST|PEP|ECMA|WCAG|DSS|SP|Art\.|Article)[ /-]?[\d.:-]+),?\s*\Z"
)
_LAW_AFTER = regex(r" (?:Abs\.|BGB|StGB|of the (?:\w+ ){0,4}(?:Act|Code|Regulation))")
_DEFINITION = regex(r"#{1,6} [*`]*")


def citations(document: Document) -> Iterator[Reference]:
    """The target is empty where no file is named. A law or a standard is no citation."""
    marks = list(_marks(document.text))
    for group in _groups(document.text, marks):
        target = _file_of(document.text, group[0].start(), group[-1].end())
        if target is not None:
            for match in group:
                section = match["id"] or match["quoted"] or match["words"]
                yield Reference(Relation.CITATION, target, document, match.start(), Certainty.CERTAIN, section)


def _marks(text: str) -> Iterator[re.Match[str]]:
    for match in _MARK.finditer(text) if "§" in text else ():
        line_start = text.rfind("\n", max(match.start() - 12, 0), match.start()) + 1
        if match.start() - line_start < 12 and _DEFINITION.fullmatch(text, line_start, match.start()):
            continue
        further = _LIST if match["mark"] == "§§" else _RANGE
        item: re.Match[str] | None = match
        while item:
            yield item
            item = further.match(text, item.end()) if item["id"] else None


def _groups(text: str, marks: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """In "§2, §3 and §5" all are of one file."""
    groups: list[list[re.Match[str]]] = []
    for mark in marks:
        last = groups[-1][-1] if groups else None
        joint = text[last.end() : mark.start()] if last and mark.start() - last.end() < 80 else "\n\n"
        is_joined = "\n\n" not in joint and "\n-" not in joint and _JOINT.fullmatch(joint)
        # A title runs on to the next mark, over the name of that one's file.
        if is_joined and not _before(text[max(mark.start() - 250, 0) : mark.start()]):
            groups[-1].append(mark)
        else:
            groups.append([mark])
    return groups


def _file_of(text: str, start: int, end: int) -> str | None:
    before = text[max(start - 250, 0) : start]
    if _OUTSIDE.search(before[-30:]) or _LAW_AFTER.match(text, end):
        return None
    is_in_brackets = before.rfind("[") > max(before.rfind("]"), before.rfind("\n"))
    named = (is_in_brackets and _LINK_AROUND.match(text, start)) or _NAME_AFTER.match(text, end)
    if not named and not _OF_ANOTHER.match(text, end):
        named = _before(before)
    if not named:
        return THIS_FILE if _HERE.match(text, end) else ""
    name = next(filter(None, named.groups()), THIS_FILE)
    return None if "://" in name or name.startswith("//") else unquote(name)


def _before(before: str) -> re.Match[str] | None:
    gap = _GAP.search(before, max(len(before) - 32, 0))
    rest = before[: gap.start()] if gap else before
    could_be_a_name = rest.endswith((")", "md", "markdown", "mdx", "txt")) or rest[-3:].isupper()
    return _NAME_BEFORE.search(rest) if could_be_a_name else None
