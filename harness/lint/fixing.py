"""Applies the findings' edits. Every other byte of a file stays as it is."""

import codecs
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.lint.findings import CheckResult, Edit, Finding
from harness.storage import require_writable, updating
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit

MAX_PASSES = 8


class Repairs(NamedTuple):
    files: dict[str, bytes]
    """The new content of each file that changes."""
    edits: int
    remaining: CheckResult
    originals: dict[str, bytes]


def plan_repairs(root: Path, check: Callable[[Toolkit], CheckResult]) -> Repairs:
    """Writes nothing. One repair can uncover another, as when frontmatter becomes readable, so it checks again."""
    files: dict[str, bytes] = {}
    originals: dict[str, bytes] = {}
    count = 0
    for _ in range(MAX_PASSES):
        toolkit = load_toolkit(root, files)
        result = check(toolkit)
        applied = 0
        for path, edits in _by_file(toolkit, result.findings).items():
            original = originals.setdefault(path, (toolkit.root / path).read_bytes())
            edited, done = _apply(files.get(path, original), edits)
            if done:
                files[path] = edited
                applied += done
        if not applied:
            return Repairs(files, count, result, originals)
        count += applied
    return Repairs(files, count, check(load_toolkit(root, files)), originals)


def write_repairs(repairs: Repairs) -> None:
    root = repairs.remaining.root
    for path in repairs.files:
        require_writable(root, path)
    for path, content in repairs.files.items():
        with updating(root / path) as write:
            if (root / path).read_bytes() not in (repairs.originals[path], content):
                raise HarnessError(f"{path} changed while it was being repaired, so it was left alone. Run this again.")
            write(content)


def _by_file(toolkit: Toolkit, findings: Iterable[Finding]) -> dict[str, set[Edit]]:
    """Two plugins may link to one file, and want different text in it. Such a place is left alone."""
    wanted: dict[tuple[str, int, int], set[Edit]] = {}
    for finding in findings:
        for edit in finding.edits:
            wanted.setdefault((toolkit.tree.real(finding.path), edit.line, edit.column), set()).add(edit)
    files: dict[str, set[Edit]] = {}
    for (path, _, _), edits in wanted.items():
        if len(edits) == 1:
            files.setdefault(path, set()).update(edits)
    return files


def _apply(content: bytes, edits: set[Edit]) -> tuple[bytes, int]:
    """From the end, so that columns hold. An edit that overlaps another waits for the next pass."""
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = content.removeprefix(mark).splitlines(keepends=True)
    done: list[Edit] = []
    for edit in sorted(edits, reverse=True):
        overlaps = bool(done) and done[-1].line == edit.line and done[-1].column < edit.end_column
        line = lines[edit.line - 1].decode(errors="surrogateescape")
        # Past a byte that isn't UTF-8, columns are in doubt.
        if not overlaps and not re.search("[\udc80-\udcff]", line[: edit.end_column - 1]):
            line = line[: edit.column - 1] + edit.text + line[edit.end_column - 1 :]
            lines[edit.line - 1] = line.encode(errors="surrogateescape")
            done.append(edit)
    return mark + b"".join(lines), len(done)
