"""Parses shell text with tree-sitter-bash, and makes up for what that grammar gets wrong."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z](?:[\w .,:/|'#-]*[\w.])?>")
_HERE_DOCUMENT = re.compile(
    rb"(?<!<)(?P<opening><<-?[ \t]*\\?(?P<quote>['\"]?)(?P<end>[A-Za-z_][\w-]*)(?P=quote))[^\n]*\n"
    rb"(?P<rest>(?P<body>.*?)(?:^[ \t]*(?P=end)$|\Z))",
    re.DOTALL | re.MULTILINE,
)
_DROPPED_DASH = re.compile(rb"(?<= )-(?= +\d*[<>])")
_MOST_MENDS = 20


class Parsed(NamedTuple):
    root: "Node"
    lifted: dict[int, str]
    """The text of each here-document that had to be taken out, by the offset of the `<` that stands for it."""


def parse(source: bytes, *, placeholders: bool) -> Parsed:
    """Each mend keeps every offset, so that words are still read from the source."""
    if placeholders:
        source = _PLACEHOLDER.sub(lambda match: b"_" * len(match[0]), source)
    source = _DROPPED_DASH.sub(b"_", source)
    root, lifted = _root(source), dict[int, str]()
    if root.has_error and b"<<" in source:
        source = _lift_here_documents(source, lifted)
        root = _root(source)
    for _ in range(_MOST_MENDS):
        if not root.has_error or (at := _unclosed_quote(root, source)) is None:
            break
        source = source[:at] + b"_" + source[at + 1 :]
        root = _root(source)
    return Parsed(root, lifted)


def _lift_here_documents(source: bytes, lifted: dict[int, str]) -> bytes:
    """The grammar fails on much that may follow the opening on its line, such as `; ls` or `> a | wc`."""
    mended = bytearray(source)
    for match in _HERE_DOCUMENT.finditer(source):
        lifted[match.start()] = match["body"].decode(errors="replace")
        mended[match.start() : match.end("opening")] = b"<".ljust(len(match["opening"]), b"_")
        mended[match.start("rest") : match.end()] = b" " * len(match["rest"])
    return bytes(mended)


def _unclosed_quote(root: "Node", source: bytes) -> int | None:
    """An apostrophe in a document's example would else hide every command after it."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error:
            for child in node.children or [node]:
                if (
                    not child.child_count
                    and child.type != "raw_string"
                    and source[child.start_byte :][:1] in (b"'", b'"')
                ):
                    return child.start_byte
        pending += (child for child in reversed(node.children) if child.has_error or child.is_error)
    return None


def _root(source: bytes) -> "Node":
    import tree_sitter

    return tree_sitter.Parser(_bash()).parse(source).root_node


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
