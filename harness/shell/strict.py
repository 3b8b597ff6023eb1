"""Rewrites the command of a `passes` so that it fails if any part of it does."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from harness.shell.words import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_OPTIONS = 'set -e -o pipefail; yes() { command yes "$@" || :; }; '
# A plain `wait` always succeeds. A job that was killed, as a server is, hasn't failed.
_WAIT = r"""_jobs=()
wait() {
  local job status=0
  for job; do [[ $job = *[!0-9]* || ! $job ]] || unset "_jobs[job]"; done
  if (($#)); then builtin wait "$@"; return; fi
  for job in "${!_jobs[@]}"; do builtin wait "$job" 2>/dev/null || status=$(($? < 127 ? $? : status)); done
  _jobs=(); builtin wait; return $status
}
"""
# `head` and `grep -q` stop reading early. The writer must get to its own status, and not die of the closed pipe.
_DRAIN = b" { cat 2>/dev/null || head -c 100000000 >/dev/null; } |"
_GROUPS = ("do_group", "subshell", "compound_statement")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_item")
_BLOCKS = (*_GROUPS, *_BRANCHES, "pipeline", "command_substitution", "process_substitution")
# The status of a `$(...)` is lost, and so is that of `a` in `! a | b`. Many programs answer "none" by failing quietly,
# so only a failure with a complaint counts. Complaints go to files that have no name, as the command may look at the
# temporary folder.
_WATCHED = r"""_scratch() { local f; f=$(mktemp); eval "exec $1>\"\$f\" $2<\"\$f\""; rm "$f"; }
_watch() { _scratch 73 74; exec 75>&2 2>&73; trap "_report ${2:-\$?} $1" EXIT; }
_report() {
  if grep '' <&74 >&75 && (($1 > $2)); then
    echo "Status $1 inside \$(...) or before a |. If that is expected, add || true there." >&71
  fi
}
_scratch 71 72
( %s
)
! grep '' <&72 >&2"""
_SEARCH = re.compile(rb"\b([efp]?grep|rg)\b")  # whose status of 1 is an answer, whatever else complained
_GUARDED = re.compile(rb"(\{.*[;\n]\s*)?(exit [1-9]\d*|continue)([;\s]*\})?", re.DOTALL)
_TALLY = re.compile(rb"\(\( *\w+(\+\+|--) *\)\)|\w+=\$\(\(\$?\w+ *\+ *1\)\)")  # `((n++))` fails if n is 0
_IF_THERE = re.compile(rb"(\[|test )[^&|]*&&\s*(rm|source|export|\.) [^&|]*")
_COUNTS = re.compile(rb"\w+=.*\bgrep (-\w*c|.*\| *wc -l)")  # and grep fails at a count of 0
_READS_THE_STATUS = re.compile(rb"(test |\[|\(\(|if |case |\w+=)[^;\n]*\$\?")


def has_parts(command: str) -> bool:
    """Whether its plain exit status could hide a failure."""
    if not re.search(r"[|;\n`(]|&\s*wait\b", command):
        return False
    root = parse(command.encode(), placeholders=False).root
    return len(_statements(root)) > 1 or any(node.type in _BLOCKS for node in _nodes(root))


def strict(command: str) -> str:
    """For bash. What `||` foresees, and what `!`, `if`, `while`, `$?` or `&& exit 1` asks about, is no failure."""
    source = command.encode()
    root = parse(source, placeholders=False).root
    for offset, text in sorted(() if root.has_error else _insertions(root), key=lambda each: each[0])[::-1]:
        source = source[:offset] + text + source[offset:]
    body = _WATCHED % source.decode() if b"_watch " in source else source.decode()
    return _OPTIONS + _WAIT * (b"_jobs[" in source) + body


def _insertions(root: "Node") -> Iterator[tuple[int, bytes]]:
    # `set -e` passes over `! a`, and over `a && b` where a fails.
    for block in (root, *(node for node in _nodes(root) if node.type in _GROUPS + _BRANCHES)):
        # It passes over all that is in a group before `&&`, too.
        check = b"(exit $?); " if block is root or _may_fail(block) else b"(exit $?) || exit; "
        ends = block.children[-1:] * (block.type == "do_group")  # that is `done`
        for node, follower in zip_longest(parts := _statements(block), [*parts[1:], *ends][: len(parts)]):
            is_read = follower and _READS_THE_STATUS.match(follower.text or b"") and b"|" not in (node.text or b"")
            if is_read or _is_a_guard(node) or _is_a_count(node):
                yield from ((node.start_byte, b"{ "), (node.end_byte, b"\n} && :" if is_read else b"\n} || :"))
            elif follower:
                yield follower.start_byte, check
    for node in _nodes(root) if b"wait" in (root.text or b"") else ():
        if node.type == "&" and node.parent and node.parent.type != "binary_expression":
            yield node.end_byte, b" _jobs[$!]=1;"
            # Of a pipe that has ended, bash may remember only the last stage's status.
            if (job := node.prev_sibling) and any(part.type == "pipeline" for part in _nodes(job)):
                yield from ((job.start_byte, b"( "), (node.start_byte, b" )"))
    for node in _substitutions(root):
        yield node.children[0].end_byte, b"_watch %d; " % bool(_SEARCH.search(node.text or b""))
    for pipeline in (node for node in _nodes(root) if node.type == "pipeline"):
        yield from ((child.end_byte, _DRAIN) for child in pipeline.children if child.type in ("|", "|&"))
        if _is_a_question(pipeline):  # with pipefail, `! tests | grep FAILED` would succeed because the tests fail
            is_a_search = bool(_SEARCH.search(pipeline.children[0].text or b""))
            yield pipeline.start_byte, b"( set +o pipefail; _watch %d '$PIPESTATUS'; " % is_a_search
            yield pipeline.end_byte, b"\n)"


def _substitutions(root: "Node") -> Iterator["Node"]:
    """Those whose status is lost: that of a plain assignment is the statement's own. `$(<file)` runs nothing."""
    for node in _nodes(root):
        kinds = [part.type for part in node.children]
        if (node.type == "command_substitution" or "<(" in kinds) and "file_redirect" not in kinds:
            user, *further = (above for above in _ancestors(node) if above.type not in ("string", "concatenation"))
            is_own = user.type == "variable_assignment" and further[0].type not in ("command", "declaration_command")
            if not is_own or _is_a_count(user):
                yield node


def _is_a_count(node: "Node") -> bool:
    """As in `n=$(grep -c TODO a); test $n = 0`."""
    if _TALLY.fullmatch(node.text or b""):
        return True
    is_followed = node.next_named_sibling and node.parent and node.parent.type != "list"
    return node.type == "variable_assignment" and bool(is_followed and _COUNTS.match(node.text or b""))


def _is_a_guard(node: "Node") -> bool:
    """As `grep -q TODO a && exit 1` is, whose first part ought to fail, or `[ -f a ] && rm a`, whose first may."""
    if node.type != "list" or node.children[-2].type != "&&":
        return False
    last = node.children[-1].text or b""
    if _TALLY.fullmatch(last) or (node.next_named_sibling and _IF_THERE.fullmatch(node.text or b"")):
        return True
    jump = _GUARDED.fullmatch(last)
    return bool(jump and (jump[2] != b"continue" or node.next_named_sibling))


def _may_fail(block: "Node") -> bool:
    """Whether something else decides what its failure means."""
    chain = [block, *_ancestors(block)]
    is_foreseen = any(node.next_sibling and node.next_sibling.type == "||" for node in chain)
    is_called = any(node.type in ("function_definition", "command_substitution") for node in chain)
    return is_foreseen or is_called or any(map(_is_a_question, chain))


def _ancestors(node: "Node") -> Iterator["Node"]:
    while node.parent:
        yield (node := node.parent)


def _is_a_question(node: "Node") -> bool:
    if node.type == "pipeline" and next(leaf for leaf in _nodes(node) if not leaf.child_count).type == "!":
        return True
    while above := node.parent:
        keyword = next((child for child in above.children if child.type in ("then", "do_group")), None)
        if above.type == "negated_command" or _is_a_guard(above) or (keyword and node.end_byte <= keyword.start_byte):
            return True
        node = above
    return False


def _statements(root: "Node") -> list["Node"]:
    """Of a branch, those after its condition or pattern."""
    keyword = next((child for child in root.children if child.type in ("then", ")")), None)
    start = keyword.end_byte if keyword and root.type in _BRANCHES else 0
    others = ("comment", "elif_clause", "else_clause")
    return [child for child in root.named_children if child.start_byte >= start and child.type not in others]


def _nodes(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)
