"""The variables that shell text expands, and those that it sets."""

from typing import NamedTuple

from harness.shell.reader import MAX_LENGTH
from harness.shell.words import parse

_EXPANSIONS = ("simple_expansion", "expansion")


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
