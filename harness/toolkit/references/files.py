"""References to files: Markdown links, paths in the text, and @imports."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from harness.toolkit.document import Document
from harness.toolkit.references import Certainty, Reference, Relation

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# Possessive, and tried only at the start of a word, so that the work is linear.
_PATH = re.compile(r"(?<![\w./~${}-])(?=[\w~${}-]*+[./][\w./])[\w./~${}-]++")
_ASCII_PATH = re.compile(r"[A-Za-z0-9_./~${}-]+")
_QUOTED_WITH_SPACES = re.compile(r"[`\"]([^`\"\n ]{1,200} [^`\"\n]{0,200}\.\w{1,5})[`\"]")
_IMPORT = re.compile(r"@(?<![^\s(]@)((?:\\ |[^\s`])+)")


def links(document: Document) -> Iterator[Reference]:
    """Those that aren't URLs. A link within the document has no target."""
    if "](" not in document.text and "]:" not in document.text:
        return
    for start, _, destination in document.structure.links:
        if destination and not _URL.match(destination):
            address, _, fragment = destination.partition("#")
            target = unquote(address.partition("?")[0])
            yield Reference(Relation.LINK, target, document, start, Certainty.CERTAIN, unquote(fragment))


def paths(document: Document) -> Iterator[Reference]:
    """All that could be a path. Most name the user's files, so only those that resolve mean anything."""
    text = document.text
    for match in _PATH.finditer(text):
        path = match[0].rstrip(".")
        if path.startswith("//"):
            continue
        yield Reference(Relation.PATH, path, document, match.start())
        if not path.isascii() and (part := max(_ASCII_PATH.findall(path), key=len, default="")):
            # Some scripts put no space between a path and the next word.
            yield Reference(Relation.PATH, part, document, match.start())
    for match in _QUOTED_WITH_SPACES.finditer(text):
        yield Reference(Relation.PATH, match[1], document, match.start(1))


def imports(document: Document) -> Iterator[Reference]:
    for match in _IMPORT.finditer(document.text):
        if not document.in_code(match.start()):
            target = match[1].replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)")
            yield Reference(Relation.IMPORT, target, document, match.start())
