"""References to files: Markdown links, paths in the text, and @imports."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from harness.toolkit.document import Document
from harness.toolkit.markdown import covering
from harness.toolkit.patterns import regex
from harness.toolkit.references import Certainty, Reference, Relation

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
    if not any(_may_be_a_link(document.text, match.start()) for match in _LOCAL_LINK.finditer(document.text)):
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
    for anchor in _ANCHOR.finditer(document.text) if ".md#" in document.text else ():
        name = _BEFORE_ANCHOR.search(document.text, max(anchor.start() - _LONGEST_PATH, 0), anchor.start())
        if name and not document.in_code_block(name.start()) and not covering(document.structure.links, name.start()):
            yield Reference(Relation.PATH, f"{name[0]}.md", document, name.start(), Certainty.LIKELY, anchor[1])


def has_encoded_link(document: Document) -> bool:
    """Whether a link may lead where `paths` can't see, as with `%20` or `<a b.md>`."""
    return bool(_ENCODED_LINK.search(document.text))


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
