"""Finds references to files: links, paths, imports and citations of sections."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from harness.prose.lazy_regex import regex
from harness.prose.markdown import covering
from harness.toolkit.references import Certainty, Reference, Relation
from harness.toolkit.sections import SECTION_ID
from harness.toolkit.tree import Document

_LONGEST_PATH = 200
_URL = regex(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_PATH = regex(r"[\w./~${}-]+")
_ASCII_PATH = regex(_PATH.pattern, re.A)
# `folded` has "?" for each character beyond ASCII, and those can be part of a path.
_SHAPES = bytes(
    ord("/" if c in "./" else "a" if c == "?" or _ASCII_PATH.match(c) else " ") for c in map(chr, range(256))
)
_PATH_SHAPE = re.compile(rb"/[a/]+")
_QUOTED_NAME = regex(r"\.\w{1,5}([`\"])")
_ENCODED_LINK = regex(r"\](?:\(|: )(?!https?:|[\w-]*+[./#][\w./#-]*+[)\n])")
_LOCAL_LINK = regex(r"\](?:\((?!https?:)|:\s*+(?!https?:)\S{1,500}+[ \t]*+(?:\n|\Z|[\"'(])|:\s*+<)")
_LABEL = regex(r"\n[ \t>]*+\[[^\[\]]*+\Z")
_ANCHOR = regex(r"\.md#(\w[\w-]{0,200}+)(?![{<\[$*]|\.\w)")
_BEFORE_ANCHOR = regex(r"(?<![^\s`(*\"'])[\w./~${}-]++\Z")
_IMPORT = regex(r"@(?<![^\s(]@)((?:\\ |[^\s`])+)")


def links(document: Document) -> Iterator[Reference]:
    """Those that aren't URLs. A link within the document has no target."""
    if not any(_may_be_a_link(document.text, match.start()) for match in document.matches(_LOCAL_LINK, "](", "]:")):
        return
    for start, _, destination in document.structure.links:
        if destination and not _URL.match(destination):
            address, _, fragment = destination.partition("#")
            target = unquote(address.partition("?")[0])
            yield Reference(Relation.LINK, target, document, start, Certainty.CERTAIN, unquote(fragment))


def _may_be_a_link(text: str, bracket: int) -> bool:
    """`[label]:` defines one only at the start of a line."""
    return text[bracket + 1] == "(" or bool(_LABEL.search(f"\n{text[max(bracket - _LONGEST_PATH, 0) : bracket]}"))


def anchored_paths(document: Document) -> Iterator[Reference]:
    """`file.md#anchor`, outside links and code blocks."""
    for anchor in _ANCHOR.finditer(document.text) if document.has(".md#") else ():
        name = _BEFORE_ANCHOR.search(document.text, max(anchor.start() - _LONGEST_PATH, 0), anchor.start())
        if name and not document.in_code_block(name.start()) and not covering(document.structure.links, name.start()):
            yield Reference(Relation.PATH, f"{name[0]}.md", document, name.start(), Certainty.LIKELY, anchor[1])


def has_encoded_link(document: Document) -> bool:
    """Whether a link may lead where `paths` can't see, as with `%20` or `<a b.md>`."""
    return bool(document.matches(_ENCODED_LINK, "](", "]: "))


def paths(document: Document) -> Iterator[Reference]:
    """All that could be a path. Most name the user's files, so only those that resolve mean anything."""
    return _paths_between(document, 0, len(document.text))


def _paths_between(document: Document, first: int, last: int) -> Iterator[Reference]:
    text = document.text[first:last]
    shapes = document.folded[first:last].encode().translate(_SHAPES)
    for shape in _PATH_SHAPE.finditer(shapes):
        start, end = shapes.rfind(b" ", 0, shape.start()) + 1, shape.end()
        word = text[start:end]
        for offset, path in ((0, word),) if word.isascii() and "?" not in word else _paths_in(word):
            if path.strip("./") and not path.startswith("//"):
                yield Reference(Relation.PATH, path.rstrip("."), document, first + start + offset)
    for ending in _QUOTED_NAME.finditer(text):
        start = text.rfind(ending[1], max(ending.start() - _LONGEST_PATH, 0), ending.start()) + 1
        if start and " " in (path := text[start : ending.start(1)]) and "\n" not in path:
            yield Reference(Relation.PATH, path, document, first + start)


def paths_to(document: Document, endings: tuple[str, ...]) -> Iterator[Reference]:
    """Those of `paths` with one of the endings, found without reading the rest of the text."""
    ends = sorted(offset + len(ending) for ending in endings for offset in document.find(ending))
    start = 0
    for end in ends:
        start = max(start, end - _LONGEST_PATH, document.text.rfind("\n", start, end))
        yield from (path for path in _paths_between(document, start, end + 1) if path.target.endswith(endings))
        start = end


def _paths_in(word: str) -> list[tuple[int, str]]:
    """A path may be in any script, and some scripts put no space between an ASCII path and the next word."""
    found = {(match.start(), match[0]) for pattern in (_PATH, _ASCII_PATH) for match in pattern.finditer(word)}
    return sorted((offset, path) for offset, path in found if "." in path or "/" in path)


def imports(document: Document) -> Iterator[Reference]:
    for match in _IMPORT.finditer(document.text):
        if not document.in_code(match.start()):
            target = match[1].replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)")
            yield Reference(Relation.IMPORT, target, document, match.start())


CUSTOMARY_FOLDERS = ("references", "reference", "scripts", "assets", "templates", "examples", "resources")
_VARIABLES = ("${claude_skill_dir}", "${claude_plugin_root}", "$claude_skill_dir", "$claude_plugin_root", "{basedir}")
_BUNDLED_PATH = regex(r"(?:\$?\{\w+\}|\$\w+)?[\w./-]{1,300}+(?![{<\[$]|\*(?!\*)|(?<=/)\*)")
_ASCII_FILE = regex(r".*\.[A-Za-z][A-Za-z0-9]{0,7}(?![\w./-])", re.A)
_OPENERS = ("", *" \t\n`\"'(*@=:")


def bundled_paths(document: Document, own_folders: Iterable[str]) -> Iterator[Reference]:
    """One that starts with a variable of the runtime is certain."""
    text = document.text
    words = {f"{word.lower()}/" for word in (*CUSTOMARY_FOLDERS, *own_folders, "..")}
    if document.has("claude_", "{basedir}"):
        words.update(f"{variable}/" for variable in _VARIABLES)
    for offset in sorted(document.find(*words)):
        start = offset - 2 if text[offset - 2 : offset] == "./" else offset
        is_link = text[start - 2 : start] == "](" or text[start - 3 : start] == "]: "
        if text[start - 1 : start] in _OPENERS and not is_link and (match := _BUNDLED_PATH.match(text, start)):
            path, is_rooted = match[0].rstrip("."), match[0][0] in "${"
            file = _ASCII_FILE.match(path)
            if file or is_rooted:
                certainty = Certainty.CERTAIN if is_rooted and file else Certainty.LIKELY
                yield Reference(Relation.PATH, file[0] if file else path, document, start, certainty)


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
