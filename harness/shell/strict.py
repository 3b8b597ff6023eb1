"""Rewrites the command of a `passes` so that it fails if any part of it does."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from harness.shell.words import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_OPTIONS = 'set -e -o pipefail; yes() { command yes "$@" || :; }; '
# `head` and `grep -q` stop reading early. The writer must get to its own status, and not die of the closed pipe.
_DRAIN = b" { cat 2>/dev/null || head -c 100000000 >/dev/null; } |"
_BLOCKS = ("pipeline", "do_group", "subshell", "compound_statement", "if_statement", "case_statement")


def has_parts(command: str) -> bool:
    """Whether its plain exit status could hide a failure."""
    if not re.search(r"[|;\n]", command):
        return False
    root = parse(command.encode(), placeholders=False).root
    return len(_statements(root)) > 1 or any(node.type in _BLOCKS for node in _nodes(root))


def strict(command: str) -> str:
    """For bash. What `||` foresees, and what `!`, `if` or `while` asks about, is no failure."""
    source = command.encode()
    root = parse(source, placeholders=False).root
    for offset, text in sorted(() if root.has_error else _insertions(root), key=lambda each: each[0])[::-1]:
        source = source[:offset] + text + source[offset:]
    return _OPTIONS + source.decode()


def _insertions(root: "Node") -> Iterator[tuple[int, bytes]]:
    # `set -e` passes over `! a`, and over `a && b` where a fails.
    for block in (root, *(node for node in _nodes(root) if node.type in ("do_group", "subshell"))):
        followers = _statements(block)[1:] + block.children[-1:] * (block.type == "do_group")  # that is `done`
        yield from ((node.start_byte, b"(exit $?); ") for node in followers)
    for pipeline in (node for node in _nodes(root) if node.type == "pipeline"):
        yield from ((child.end_byte, _DRAIN) for child in pipeline.children if child.type in ("|", "|&"))
        if _is_a_question(pipeline):  # with pipefail, `! tests | grep FAILED` would succeed because the tests fail
            yield pipeline.start_byte, b"( set +o pipefail; "
            yield pipeline.end_byte, b"\n)"


def _is_a_question(pipeline: "Node") -> bool:
    if next(node for node in _nodes(pipeline) if not node.child_count).type == "!":
        return True
    node = pipeline
    while above := node.parent:
        keyword = next((child for child in above.children if child.type in ("then", "do_group")), None)
        if above.type == "negated_command" or (keyword and node.end_byte <= keyword.start_byte):
            return True
        node = above
    return False


def _statements(root: "Node") -> list["Node"]:
    return [child for child in root.named_children if child.type != "comment"]


def _nodes(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)
