"""The `harness-ignore` comments that silence findings."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from harness.lint.findings import WHOLE_RUN, Finding
from harness.prose.markdown import covering
from harness.toolkit.tree import Document, Tree

MARK = "harness-ignore"


class Suppression(NamedTuple):
    line: int
    rules: list[str]
    reason: str
    lines: range
    """The lines that it covers."""


def unsilenced(findings: Iterable[Finding], tree: Tree) -> Iterator[Finding]:
    comments_in = cache(lambda path: [found for found in suppressions_in(tree.document(path)) if found.reason])
    for finding in findings:
        comments = [] if finding.path == WHOLE_RUN else comments_in(finding.path)
        if not any(finding.rule in comment.rules and finding.line in comment.lines for comment in comments):
            yield finding


def suppressions_in(document: Document) -> Iterator[Suppression]:
    if not document.has(MARK):
        return
    for start, end, text in _comments(document):
        if match := re.fullmatch(rf"\s*{MARK}(-file)?(?![\w-]):?(.*?)(?:(?::|\s--|\s[—–-])\s(.*))?", text, re.S):
            whole, rules, reason = match.groups("")
            lines = range(len(document.text) + 2) if whole else _covered(document, start, end)
            yield Suppression(document.line_at(start), re.findall(r"[^\s,:]+", rules), reason.strip(), lines)


def _comments(document: Document) -> Iterator[tuple[int, int, str]]:
    body = document.frontmatter.end
    for match in re.finditer(r"(?m)^[ \t]*#(.*)", document.text[:body]):
        yield match.start(), match.end(), match[1]
    for start, end, _ in document.comments:
        if start >= body:
            yield start, end, document.text[start + len("<!--") : end - len("-->")]


def _covered(document: Document, start: int, end: int) -> range:
    """Its own line, if it shares that with text. Otherwise the key, list item, paragraph or code block after it."""
    text, first, last = document.text, document.line_at(start), document.line_at(end)
    if re.search(r"\w", text[document.offset_of(first) : start] + text[end : document.offset_of(last + 1)]):
        return range(first, last + 1)
    if start < document.frontmatter.end:
        key = re.compile(r"(?:\s*#.*)*\s*.*(?:\n[ \t-].*)*").match(text, end, document.frontmatter.end)
        return range(first, document.line_at(key.end() if key else end) + 1)
    passage = re.compile(r"(?:\s*<!--.*-->)*\s*(.*)(?:\n(?![ \t]*(?:$|[-*+] |\d+[.)] |[#|]|```|~~~)).*)*", re.M)
    following = passage.match(text, end)
    assert following  # the pattern can match nothing
    block = covering(document.structure.code_blocks, following.start(1))
    return range(first, document.line_at(block.end - 1 if block else following.end()) + 1)
