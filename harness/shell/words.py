"""Parses shell text with tree-sitter-bash into commands, their words and their variables."""

import posixpath
import re
from typing import TYPE_CHECKING, NamedTuple

from harness.shell.argv import innermost

if TYPE_CHECKING:
    from tree_sitter import Node


class Word(NamedTuple):
    text: str
    """Less its quotes. A variable or substitution stays as written, unless the text itself shows its value."""
    start: int = 0
    end: int = 0
    """Offsets of characters in the text. Within `sh -c` or `eval`, they are those of the whole quoted script."""
    known: bool = True
    """Nothing in it is left to expand."""


class Redirection(NamedTuple):
    operator: str
    target: Word

    @property
    def writes(self) -> bool:
        return ">" in self.operator


class Command(NamedTuple):
    words: tuple[Word, ...]
    """Less assignments, and wrappers such as `env` and `timeout`. A redirection that stands alone has none."""
    redirections: tuple[Redirection, ...] = ()
    """Those to and from files."""
    input: str | None = None
    """The text of its here-document, or what `echo` or `cat` plainly pipes to it."""
    folder: str = ""
    """Where `cd` has led. It is relative to the start, unless it begins with `/`, `~` or an unknown `$`."""
    conditional: bool = False
    """It stands after `||`, or within `if`, `case` or `while`, so it may be passed over when all goes well."""
    sudo: tuple[str, ...] = ()
    """The words from `sudo` on, if that is among its wrappers."""

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> list[str]:
        """Its argv, from behind any runner, with the program's base name: `uv run bin/x -a` gives `x -a`."""
        return innermost(self.argv) if self.words else []

    def path(self, name: str) -> str:
        return path_from(self.folder, name)


def path_from(folder: str, name: str) -> str:
    path = name if name.startswith(("~", "$", "`")) else posixpath.join(folder, name)
    return path if "$" in path else posixpath.normpath(path)


_PLACEHOLDER = re.compile(rb"(?<!<)<[A-Za-z](?:[\w .,:/|'#-]*[\w.])?>")
_HERE_DOCUMENT = re.compile(
    rb"(?<!<)(?P<opening><<-?[ \t]*\\?(?P<quote>['\"]?)(?P<end>[A-Za-z_][\w-]*)(?P=quote))[^\n]*\n"
    rb"(?P<rest>(?P<body>.*?)(?:^[ \t]*(?P=end)$|\Z))",
    re.DOTALL | re.MULTILINE,
)
_DROPPED_DASH = re.compile(rb"(?<= )-(?= +\d*[<>])")
_MOST_MENDS = 20
_EXPANSIONS = ("simple_expansion", "expansion")
MAX_LENGTH = 1_000_000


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
        for child in (node.children or [node]) if node.is_error else ():
            is_token = not child.child_count and child.type != "raw_string"
            if is_token and source.startswith((b"'", b'"'), child.start_byte):
                return child.start_byte
        pending += (child for child in reversed(node.children) if child.has_error or child.is_error)
    return None


def _root(source: bytes) -> "Node":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


class Expansion(NamedTuple):
    name: str
    start: int
    end: int
    splits: bool
    """It stands unquoted in a command's word, so a space in its value makes two words."""


class Variables(NamedTuple):
    expanded: list[Expansion]
    set: set[str]


def variables_in(text: str) -> Variables:
    """Offsets count characters. What stands within single quotes is no expansion."""
    source, found = text[:MAX_LENGTH].encode(errors="replace"), Variables([], set())
    pending = [(parse(source, placeholders=False).root, False)]
    while pending:
        node, splits = pending.pop()
        written = source[node.start_byte : node.end_byte].decode() if node.type in ("variable_name", "word") else ""
        parent = node.parent if written else None
        if parent and node.type == "variable_name" and parent.type in _EXPANSIONS:
            begins = source.index(b"$", parent.start_byte)
            start, end = (at if source.isascii() else len(source[:at].decode()) for at in (begins, parent.end_byte))
            found.expanded.append(Expansion(written, start, end, splits))
        elif parent and (node.type == "variable_name" or source.startswith(b"read ", parent.start_byte)):
            found.set.add(written)
        inherits = node.type in (*_EXPANSIONS, "concatenation", "command_name")
        pending += ((child, node.type == "command" or (splits and inherits)) for child in reversed(node.named_children))
    return found
